#include "search/explore/explore.h"

#include <string.h>

#include "run/isolate/stop.h"
#include "run/subject/work.h"
#include "search/explore/explore_job.h"
#include "search/explore/idle_stores.h"
#include "search/explore/truth_changes.h"

enum {
    /* Many blocks share out evenly, and long ones let more starts be skipped. */
    WANTED_BLOCKS = 256,
    SMALLEST_BLOCK = 4,
    /* A hang or a leak leaves memory behind, but a fork after each would cost more. */
    SPOILED_RUNS_PER_CHILD = 16,
};

struct explorer {
    struct sr_explore_plan plan;
    struct sr_explore_job *jobs[SR_MAX_JOBS];
    struct sr_worker *workers[SR_MAX_JOBS];
    size_t job_count;
    size_t stage; /* the one that runs */
    struct sr_schedule witness;
    uint64_t work;
    bool stopped, broken;
    struct sr_exploration *exploration;
    struct sr_error *error;
};

static void plan_starts(struct sr_explore_plan *plan) {
    const struct sr_timeline *timeline = plan->tree.timeline;
    struct sr_period starts = {timeline->start, sr_timeline_end(timeline)};
    if (plan->options->starts != NULL) {
        starts.first = SR_MAX(starts.first, plan->options->starts->first);
        starts.last = SR_MIN(starts.last, plan->options->starts->last);
    }
    uint32_t count = starts.first > starts.last ? 0 : starts.last - starts.first + 1;
    plan->starts = starts;
    plan->block_size = SR_MAX(count / WANTED_BLOCKS, (uint32_t)SMALLEST_BLOCK);
    plan->block_count = (count + plan->block_size - 1) / plan->block_size;
}

static void plan_stages(struct sr_exploration *exploration,
                        const struct sr_explore_options *options) {
    for (uint32_t advances = 0; advances <= SR_MIN(options->advances, SR_MAX_ADVANCES);
         advances++) {
        exploration->stages[exploration->stage_count++].stage.advances = advances;
        if (advances == 0 && !options->no_faults)
            exploration->stages[exploration->stage_count++].stage.faults = true;
    }
}

static void count_hits(struct sr_exploration *exploration, const struct sr_identity *identity,
                       uint64_t count) {
    size_t i = 0;
    while (i < exploration->hits.count &&
           !sr_identity_equal(&exploration->hits.items[i].identity, identity))
        i++;
    if (i == exploration->hits.count)
        *SR_PUSH(exploration->hits) = (struct sr_hits){*identity, 0};
    exploration->hits.items[i].count += count;
}

/* The job's walk is still at the schedule that gave the finding. */
static void pass_on(struct explorer *explorer, struct sr_explore_job *job,
                    const struct sr_identity *identity, const struct sr_crash *crash) {
    const struct sr_explore_options *options = explorer->plan.options;
    struct sr_hit hit = {*identity, crash, &explorer->witness};
    sr_tree_schedule(&explorer->plan.tree, &job->walk, &explorer->witness);
    if (options->on_finding != NULL && !explorer->broken)
        explorer->stopped |= !options->on_finding(options->context, &hit);
}

static void record_death(struct explorer *explorer, struct sr_explore_job *job,
                         const struct sr_job_result *result) {
    sr_explore_job_count(job, sr_worker_outcome(job->worker));
    job->tally.work += result->crash != NULL ? SR_CRASH_WORK : SR_SPIN_WORK;
    job->spoiled_runs = 0;
    if (!sr_tree_at_leaf(&job->walk)) /* an earlier stage counted it */
        return;
    job->tally.verdicts[result->identity.verdict]++;
    count_hits(explorer->exploration, &result->identity, 1);
    pass_on(explorer, job, &result->identity, result->crash);
}

static void collect(void *context, size_t index, const struct sr_job_result *result) {
    struct explorer *explorer = context;
    struct sr_explore_job *job = explorer->jobs[index];
    struct sr_exploration *exploration = explorer->exploration;
    if (result->end == SR_JOB_BROKE) {
        *explorer->error = result->error;
        explorer->broken = explorer->stopped = true;
        return;
    }
    if (result->end != SR_JOB_DONE)
        record_death(explorer, job, result);
    for (uint32_t i = 0; i < job->breach_count; i++) {
        struct sr_breach_count *breach = &job->breaches[i];
        struct sr_identity identity = sr_identity_of(breach->verdict, breach->reason);
        count_hits(exploration, &identity, breach->count);
        if (!breach->passed_on)
            pass_on(explorer, job, &identity, NULL);
        breach->passed_on = true;
        breach->count = 0;
    }
    exploration->schedules += job->tally.schedules;
    exploration->stages[explorer->stage].schedules += job->tally.schedules;
    exploration->overflowed |= job->walk.overflowed;
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        exploration->verdicts[i] += job->tally.verdicts[i];
    explorer->work += job->tally.work;
    job->tally = (struct sr_explore_tally){0};
}

static bool resume(void *context, size_t index) {
    struct explorer *explorer = context;
    struct sr_explore_job *job = explorer->jobs[index];
    const struct sr_explore_options *options = explorer->plan.options;
    uint64_t limit = options->work_limit == 0 ? UINT64_MAX : options->work_limit;
    explorer->stopped |= explorer->work >= limit || sr_should_stop(options->deadline);
    if (explorer->stopped || job->out_of_units)
        return false;
    if (job->spoiled_runs >= SPOILED_RUNS_PER_CHILD) {
        sr_worker_retire(job->worker);
        job->spoiled_runs = 0;
    }
    job->work_allowed = limit - explorer->work;
    return true;
}

static void report_progress(void *context) {
    const struct explorer *explorer = context;
    const struct sr_explore_options *options = explorer->plan.options;
    if (options->on_progress != NULL)
        options->on_progress(options->context, explorer->exploration);
}

/* Returns whether it finished. */
static bool run_stage(struct explorer *explorer, size_t stage) {
    explorer->stage = stage;
    atomic_store(explorer->plan.next_unit, 0);
    for (size_t i = 0; i < explorer->job_count; i++) {
        explorer->jobs[i]->stage = explorer->exploration->stages[stage].stage;
        explorer->jobs[i]->out_of_units = false;
    }
    sr_pool_run(explorer->workers, explorer->job_count,
                &(struct sr_pool_owner){explorer, resume, collect, report_progress});
    for (size_t i = 0; i < explorer->job_count; i++)
        if (!explorer->jobs[i]->out_of_units)
            return false;
    return !explorer->exploration->overflowed;
}

static void hire_workers(struct explorer *explorer, size_t count) {
    explorer->job_count = count;
    for (size_t i = 0; i < count; i++) {
        struct sr_explore_job *job = explorer->jobs[i] = sr_shared_new(sizeof *job);
        job->plan = &explorer->plan;
        job->worker = explorer->workers[i] = sr_worker_new(sr_explore_job_run, job);
    }
}

bool sr_explore(const struct sr_subject *subject, const struct sr_setup *setup,
                const struct sr_explore_options *options, struct sr_exploration *exploration,
                struct sr_error *error) {
    bool *truth_changes = sr_truth_changes_new(&subject->timeline, &subject->schedule);
    bool *idle_stores = sr_idle_stores_new(&subject->timeline);
    struct sr_changing_words *changing =
        options->by_use ? sr_changing_words_new(&subject->timeline) : NULL;
    struct explorer explorer = {.exploration = exploration, .error = error};
    struct sr_explore_plan *plan = &explorer.plan;
    *plan = (struct sr_explore_plan){
        .options = options,
        .run_options = sr_setup_run_options(setup),
        .tree = {&subject->timeline, &subject->schedule, truth_changes, idle_stores, options->span,
                 !options->no_tears, options->by_use},
        .changing = changing,
        .next_unit = sr_shared_new(sizeof *plan->next_unit),
    };
    plan->run_options.keep_going = true; /* so that one finding hides no other */
    plan->run_options.digest = options->on_outcome != NULL;
    plan_starts(plan);
    sr_exploration_release(exploration);
    plan_stages(exploration, options);
    hire_workers(&explorer, SR_MIN(SR_MAX(options->jobs, 1U), (uint32_t)SR_MAX_JOBS));
    for (size_t i = 0; i < exploration->stage_count; i++)
        exploration->finished = exploration->stages[i].finished = run_stage(&explorer, i);
    for (size_t i = 0; i < explorer.job_count; i++) {
        sr_worker_free(explorer.workers[i]);
        sr_shared_free(explorer.jobs[i], sizeof *explorer.jobs[i]);
    }
    sr_shared_free(plan->next_unit, sizeof *plan->next_unit);
    SR_RELEASE(explorer.witness.cues);
    free(truth_changes);
    free(idle_stores);
    free(changing);
    return !explorer.broken;
}

void sr_exploration_release(struct sr_exploration *exploration) {
    SR_RELEASE(exploration->hits);
    memset(exploration, 0, sizeof *exploration);
}
