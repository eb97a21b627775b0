/* A timeline whose schedules alone are fuzzed, with the order of its instants. It is kept in a file
 * in memory, so that a fuzzer program, which cannot load a recording, can map it. */
#ifndef SR_SEARCH_MUTATE_FIXED_TIMELINE_H
#define SR_SEARCH_MUTATE_FIXED_TIMELINE_H

#include <stdatomic.h>

#include "search/instants/instants.h"

/* What all the fuzzers of one timeline have done. */
struct sr_visit_log {
    atomic_uint_fast64_t next_visit;
    atomic_bool covered[SR_MAX_INSTANT_KINDS]; /* by kind: a sample has started in one */
};

/* It owns none of its arrays. */
struct sr_fixed_timeline {
    struct sr_timeline timeline;
    struct sr_instants instants;
    SR_ARRAY(uint32_t) segment_kinds; /* by segment, or SR_NO_INDEX if it was not chosen */
    struct sr_visit_log *log;
    size_t size; /* of the file */
};

/* Returns the descriptor of a new file that holds both, or -1. It is closed on exec. */
int sr_fixed_timeline_write(const struct sr_timeline *timeline, const struct sr_instants *instants,
                            struct sr_error *error);
/* The mapping lasts as long as the process. The timeline's `recording` is left null. */
bool sr_fixed_timeline_map(struct sr_fixed_timeline *fixed, int file, struct sr_error *error);

#endif
