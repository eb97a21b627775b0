/* Follows one sample's accesses, and says what the schedule does to each. */
#ifndef SR_ENGINE_RUNNER_SCHEDULE_CURSOR_H
#define SR_ENGINE_RUNNER_SCHEDULE_CURSOR_H

#include "engine/timeline/schedule.h"

struct sr_schedule_cursor {
    const struct sr_cue *cues; /* the sample's own, without its SR_CUE_SAMPLE */
    size_t cue_count;
    size_t fired;
    bool needs_kinds;               /* some cue names a kind */
    uint32_t counts[SR_KIND_COUNT]; /* accesses so far; SR_KIND_NONE counts them all */
};

enum { SR_MOVES_PER_ACCESS = 8 }; /* more cues on one access are dropped */

struct sr_access_plan {
    size_t length; /* the most that may be copied */
    size_t move_count;
    /* By offset. The target moves to `instant` after `offset` bytes. */
    struct sr_move {
        size_t offset;
        sr_instant instant;
    } moves[SR_MOVES_PER_ACCESS];
};

/* The position of the first SR_CUE_SAMPLE from `from` on, or the count of cues. */
size_t sr_schedule_next_sample(const struct sr_schedule *schedule, size_t from);

/* `sample` is the position of an SR_CUE_SAMPLE, or the count of cues for the closing sample. */
void sr_schedule_cursor_start(struct sr_schedule_cursor *cursor, const struct sr_schedule *schedule,
                              size_t sample);

/* Counts an access to an object of this kind. An advance past its end wraps round. */
void sr_schedule_cursor_next(struct sr_schedule_cursor *cursor, enum sr_kind kind, uint64_t address,
                             size_t length, struct sr_access_plan *plan);

#endif
