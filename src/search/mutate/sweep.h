/* The schedules to try on one real program. Recording a program takes as long as many samples, so
 * the mutation loop samples it all over, races it and corrupts it, before it makes another. */
#ifndef SR_SEARCH_MUTATE_SWEEP_H
#define SR_SEARCH_MUTATE_SWEEP_H

#include "base/random.h"
#include "search/mutate/run_stats.h"

/* All zeros is a sweep that has ended. */
struct sr_sweep {
    struct sr_fixed_timeline fixed;
    struct sr_run_stats stats; /* of the program's first run, to aim at its reads */
    uint64_t next_visit;       /* for a sample of the still target */
    uint64_t spent, allowed;   /* in samples of a quick profiler */
    uint64_t spent_racing;
    uint64_t pokes; /* that are left to try, after the schedules */
    bool racing;    /* the latest schedule is a race */
};

/* Starts on the program that the execution has just run. */
void sr_sweep_begin(struct sr_sweep *sweep, const struct sr_execution *execution);
/* Counts the execution's latest run. One that showed something `fresh` earns more. */
void sr_sweep_count(struct sr_sweep *sweep, const struct sr_execution *execution, bool fresh);
/* Replaces *test_case with that program under another schedule, or with another poke. False once
 * the sweep has ended. */
bool sr_sweep_next(struct sr_sweep *sweep, const struct sr_execution *execution,
                   struct sr_random *random, struct sr_case *test_case);

#endif
