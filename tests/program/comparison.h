/* Describes the model's timeline and the real one in words that leave out what must differ:
 * addresses, lines, and the frames that only run the case. */
#ifndef COMPARISON_H
#define COMPARISON_H

#include "cpython/program/real.h"
#include "engine/timeline/memory.h"
#include "engine/timeline/object_lookup.h"

/* Set the first four members, and zero the rest. */
struct side {
    const struct sr_outline *outline;
    const struct sr_timeline *timeline;
    struct sr_memory *memory; /* restarted on the timeline */
    bool calls_may_differ;    /* one that is inlined on one side may come from C on the other */
    struct sr_object_lookup lookup;
    uint64_t room; /* in the chunk, before describe_stores last saw the data stack change */
};

/* Empty if the code is none of the case's. */
struct sr_slice name_in_case(const struct side *side, uint32_t code);

/* Replaces *text with a line for each thread, task and greenlet that runs one of the case's
 * functions, in sorted order. */
void describe_stacks(const struct side *side, sr_instant instant, struct sr_text *text);

/* Replaces *text with a line for each pinned store that a reader could see. False if some other
 * function ran then. Periods must come in order. */
bool describe_stores(struct side *side, struct sr_period period, struct sr_text *text);

#endif
