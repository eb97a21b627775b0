/* What happened when a case ran, as far as the mutator needs it to aim. */
#ifndef SR_SEARCH_MUTATE_RUN_STATS_H
#define SR_SEARCH_MUTATE_RUN_STATS_H

#include "search/mutate/execution.h"

enum { SR_RUN_STATS_SAMPLES = 8, SR_STEP_SKIPPED = UINT16_MAX };

/* Counts stop at UINT16_MAX - 1. All zeros says that nothing is known. */
struct sr_run_stats {
    uint32_t cost;                  /* roughly, in the time of one event */
    uint16_t stores[SR_FUZZ_STEPS]; /* of each step, or SR_STEP_SKIPPED */
    uint16_t sample_count;          /* with the closing one */
    /* Accesses by kind, with SR_KIND_NONE for all. Later samples share the last row. */
    uint16_t reads[SR_RUN_STATS_SAMPLES][SR_KIND_COUNT];
    uint16_t longest_read[SR_KIND_COUNT];
    uint64_t read_next[SR_KIND_COUNT]; /* a bit for each kind that was read just after that one */
    uint16_t objects[SR_KIND_COUNT];
};

/* Of the execution's latest input. */
void sr_run_stats_take(struct sr_run_stats *stats, const struct sr_execution *execution);

#endif
