/* Real memory that a timeline's events are applied to, with plain stores, mmap and munmap. TSan
 * sees the stores, and ASan holds the memory poisoned. So each reports any other code that touches
 * it, and neither sees the kernel copy it. */
#ifndef SR_SEARCH_SCENARIO_ARENA_H
#define SR_SEARCH_SCENARIO_ARENA_H

#include "engine/timeline/timeline.h"

/* SR_MODEL_SPAN bytes from `base`, which is the model's base too. */
struct sr_arena {
    uint64_t base;
    bool *tests; /* by strand: see SR_EVENT_TEST */
};

/* The base is the same on every run, if it is free, so an unwinder's hash tables are too. */
bool sr_arena_reserve(struct sr_arena *arena, struct sr_error *error);
bool sr_arena_holds(const struct sr_arena *arena, uint64_t address, size_t length);

/* Call it once before clearing or applying, which then allocate nothing. */
void sr_arena_prepare(struct sr_arena *arena, const struct sr_timeline *timeline);
/* Undoes that. The addresses stay reserved. */
void sr_arena_release(struct sr_arena *arena);
/* Both return false if the kernel refuses a mapping. Clearing goes back to instant 0. */
bool sr_arena_clear(struct sr_arena *arena, const struct sr_timeline *timeline);
bool sr_arena_apply(struct sr_arena *arena, const struct sr_timeline *timeline,
                    const struct sr_event *event);

#endif
