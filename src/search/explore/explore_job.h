/* The children's side of an exploration. Private to sr_explore.
 *
 * A stage is split into units: a block of start instants, cold or warm. The split depends on the
 * subject alone, so the totals do not depend on who runs which unit. */
#ifndef SR_SEARCH_EXPLORE_EXPLORE_JOB_H
#define SR_SEARCH_EXPLORE_EXPLORE_JOB_H

#include <stdatomic.h>

#include "run/isolate/worker.h"
#include "search/explore/schedule_tree.h"
#include "search/explore/uses.h"

/* Fixed before any child starts. */
struct sr_explore_plan {
    const struct sr_explore_options *options;
    struct sr_run_options run_options;
    struct sr_tree tree;
    const struct sr_changing_words *changing; /* by use */
    struct sr_period starts;
    uint32_t block_size, block_count;
    atomic_uint_fast64_t *next_unit; /* shared: counts the units of this shard in this stage */
};

/* What a child has done since its parent last looked. */
struct sr_explore_tally {
    uint64_t schedules, work;
    uint64_t verdicts[SR_VERDICT_COUNT];
};

/* More than the oracle has reasons, times the shapes. */
enum { SR_JOB_BREACHES = 512 };

struct sr_breach_count {
    enum sr_verdict verdict;
    const char *reason;
    unsigned shape; /* of the schedule, as an accepted finding may be limited to one */
    bool passed_on;
    uint64_t count;
};

/* In shared memory. The parent touches it only between jobs. */
struct sr_explore_job {
    const struct sr_explore_plan *plan;
    struct sr_worker *worker;
    struct sr_explore_stage stage;
    uint64_t work_allowed;
    bool has_unit, out_of_units;
    uint32_t spoiled_runs; /* by this child */
    struct sr_explore_tally tally;
    uint32_t breach_count; /* a job ends when it adds one, with the walk still at that schedule */
    struct sr_breach_count breaches[SR_JOB_BREACHES];
    struct sr_tree_walk walk;
};

/* A worker's job, whose context is an sr_explore_job: runs schedules for a short while. */
void sr_explore_job_run(void *context);
/* Counts the run of the walk's node. The parent calls it if the child died there. */
void sr_explore_job_count(struct sr_explore_job *job, const struct sr_outcome *outcome);

#endif
