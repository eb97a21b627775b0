/* A long timeline's memory at any instant, with no writes by an unwinder. A page is brought to the
 * instant when it is read, from its last checkpoint and by its own events alone, so a run pays only
 * for the pages that it reads. Private to sr_playback.
 *
 * It gives the same bytes as sr_memory, except that each page of a store is written or not on its
 * own, and that no test is guarded. A recorder makes no event for which those matter. */
#ifndef SR_ENGINE_TIMELINE_CHECKPOINTS_H
#define SR_ENGINE_TIMELINE_CHECKPOINTS_H

#include "engine/timeline/timeline.h"

/* Those of some events, in order. */
struct sr_instants {
    sr_instant *items;
    size_t count, capacity;
};

size_t sr_instants_before(const struct sr_instants *instants, sr_instant instant);

struct sr_checkpoints;

/* Sorts the events by page. The timeline must outlive it, and must not change. */
struct sr_checkpoints *sr_checkpoints_new(const struct sr_timeline *timeline);
void sr_checkpoints_free(struct sr_checkpoints *memory);

/* Stops at the first unmapped page, and returns the bytes done. */
size_t sr_checkpoints_read(struct sr_checkpoints *memory, sr_instant instant, uint64_t address,
                           void *buffer, size_t length);

/* The events that may change the page that holds the address. */
struct sr_instants sr_checkpoints_events(struct sr_checkpoints *memory, uint64_t address);
/* The tests and the guarded events. */
struct sr_instants sr_checkpoints_conditions(const struct sr_checkpoints *memory);
/* For one of those: whether the test holds, or the guarded event acts. */
bool sr_checkpoints_holds(const struct sr_checkpoints *memory, sr_instant condition);

/* Does a store or an addition to a copy of `size` bytes at `address`, which it must overlap. */
void sr_apply_event(const struct sr_timeline *timeline, const struct sr_event *event,
                    uint64_t address, void *copy, size_t size);

#endif
