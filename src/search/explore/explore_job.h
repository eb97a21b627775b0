/* The children's side of an exploration. Private to sr_explore.
 *
 * A stage is split into units: one visit's start instants, cold or warm. The split depends on the
 * subject alone, so the totals do not depend on who runs which unit. */
#ifndef SR_SEARCH_EXPLORE_EXPLORE_JOB_H
#define SR_SEARCH_EXPLORE_EXPLORE_JOB_H

#include <stdatomic.h>

#include "run/isolate/worker.h"
#include "run/subject/subject.h"
#include "search/explore/explore_options.h"
#include "search/explore/schedule_tree.h"
#include "search/explore/uses.h"

/* Fixed before any child starts. */
struct sr_explore_plan {
    const struct sr_subject *subject;
    const struct sr_explore_options *options;
    struct sr_run_options run_options;
    struct sr_tree tree, first_look_tree;
    const struct sr_changing_words *changing; /* by use */
    struct sr_instants instants;
};

/* What the jobs of one stage share. */
struct sr_stage_progress {
    atomic_uint_fast64_t next_unit; /* counts the units of this shard */
    bool covered[];                 /* by kind of instant */
};

/* What a child has done since its parent last looked. */
struct sr_explore_tally {
    uint64_t schedules, work;
    uint64_t verdicts[SR_VERDICT_COUNT];
};

/* Every finding that an outcome can hold, in each shape of schedule and each class. */
enum { SR_JOB_BREACHES = SR_OUTCOME_FINDINGS * 2 * SR_CLASS_COUNT };

struct sr_breach_count {
    struct sr_finding finding; /* the first; its count is of those since the parent last looked */
    bool inside_read;          /* the schedule's shape, to which an accepted entry may be limited */
    bool passed_on;
};

/* One worker's part of one stage, in shared memory. The parent touches it only between jobs. */
struct sr_explore_job {
    const struct sr_explore_plan *plan;
    struct sr_stage_progress *progress;
    struct sr_worker *worker;
    struct sr_tree_walk *walk;
    uint64_t work_allowed;
    bool has_unit, out_of_units;
    uint32_t kind;         /* of the unit's visit */
    uint32_t spoiled_runs; /* by this child */
    struct sr_explore_tally tally;
    uint32_t breach_count; /* a job ends when it adds one, with the walk still at that schedule */
    struct sr_breach_count breaches[SR_JOB_BREACHES];
};

/* Whether the stage has any visits of this kind. */
bool sr_stage_visits(struct sr_explore_stage stage, const struct sr_instant_kind *kind);

/* In a worker's child: runs schedules for a short while. */
void sr_explore_job_run(struct sr_explore_job *job);
/* Replaces *schedule with that of the walk's node. */
void sr_explore_job_schedule(struct sr_explore_job *job, struct sr_schedule *schedule);
/* Counts the run of the walk's node. The parent calls it if the child died there. */
void sr_explore_job_count(struct sr_explore_job *job, const struct sr_outcome *outcome);

#endif
