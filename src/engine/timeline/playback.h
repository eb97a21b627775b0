/* A timeline's memory for many runs. It gives the same bytes as sr_memory, and each run costs only
 * its difference from the last, however far it moves.
 *
 * A search runs schedules that stop at nearly the same few instants. So once moving has cost more
 * than copies would, each stop gets a copy of the memory, a *lane*, that stays near it. The
 * unwinder's writes never go to a lane: the few words that they can affect are played apart.
 *
 * A long recording is sampled at instants far apart, and is played from checkpoints instead. */
#ifndef SR_ENGINE_TIMELINE_PLAYBACK_H
#define SR_ENGINE_TIMELINE_PLAYBACK_H

#include "engine/timeline/timeline.h"

/* In the window. Moving a lane that far takes a few hundred microseconds. */
enum { SR_LONG_TIMELINE_EVENTS = 1 << 16 };

static inline bool sr_is_long_recording(const struct sr_timeline *timeline) {
    return timeline->step_starts.count == 0 &&
           sr_timeline_end(timeline) - timeline->start > SR_LONG_TIMELINE_EVENTS;
}

struct sr_playback;

struct sr_playback *sr_playback_new(void);
void sr_playback_free(struct sr_playback *playback);

/* Each is as for sr_memory, but the timeline must not change between a restart and its reads. */
void sr_playback_restart(struct sr_playback *playback, const struct sr_timeline *timeline,
                         sr_instant instant);
void sr_playback_advance(struct sr_playback *playback, sr_instant instant);
sr_instant sr_playback_instant(const struct sr_playback *playback);
size_t sr_playback_read(struct sr_playback *playback, uint64_t address, void *buffer,
                        size_t length);
size_t sr_playback_write(struct sr_playback *playback, uint64_t address, const void *bytes,
                         size_t length);

/* Whether the run in progress uses the lanes. */
bool sr_playback_uses_lanes(const struct sr_playback *playback);

#endif
