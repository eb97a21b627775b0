/* Mutates cases, not bytes. It knows the table of operations and what happened when the case last
 * ran, and nothing of any unwinder or bug. The same arguments give the same result, but that
 * each visit to a fixed timeline is logged, and the next mutation makes the next. */
#ifndef SR_SEARCH_MUTATE_MUTATOR_H
#define SR_SEARCH_MUTATE_MUTATOR_H

#include "search/mutate/run_stats.h"

struct sr_mutation {
    const struct sr_fuzz_target *target;
    const struct sr_setup *setup;
    const struct sr_fixed_timeline *fixed; /* or null. With one, only the schedule changes. */
    uint64_t seed;
};

/* For a search of all targets: the one that a mutant of this input should have. */
const struct sr_fuzz_target *sr_pick_target(struct sr_slice parent, uint64_t seed);

/* Changes *test_case, of which `stats` was taken. The result is within SR_FUZZ_STEPS, and on a
 * build that the adapter supports. */
void sr_mutate(struct sr_case *test_case, const struct sr_run_stats *stats,
               const struct sr_mutation *mutation);
/* Keeps only the program, and adds one corrupting step of the target's, which must admit some. */
void sr_corrupt_at_end(struct sr_case *test_case, const struct sr_run_stats *stats,
                       const struct sr_mutation *mutation);
/* Puts a run of `donor`'s steps into *test_case. */
void sr_cross_over(struct sr_case *test_case, const struct sr_run_stats *stats,
                   const struct sr_case *donor, const struct sr_mutation *mutation);

#endif
