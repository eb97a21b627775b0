#include "search/explore/explore.h"

#include <string.h>

#include "run/isolate/stop.h"
#include "run/subject/work.h"
#include "search/explore/explore_job.h"
#include "search/explore/idle_stores.h"
#include "search/explore/truth_changes.h"

enum {
    /* A hang or a leak leaves memory behind, but a fork after each would cost more. */
    SPOILED_RUNS_PER_CHILD = 16,
    FIRST_LOOK_SPAN = 32, /* stores: about a call and its return */
};

/* Where a stage stops for now. */
struct stage_limit {
    double deadline;
    uint64_t work;
};

struct explorer {
    struct sr_explore_plan plan;
    size_t job_count;
    struct sr_worker *workers[SR_MAX_JOBS];
    struct sr_explore_job **posted;             /* shared: each worker's next job */
    struct sr_explore_job *jobs[SR_MAX_STAGES]; /* shared: of each stage, one for each worker */
    size_t stage;                               /* the one that runs */
    struct stage_limit limit;
    struct sr_schedule schedule;
    uint64_t work;
    bool stopped, broken;
    struct sr_exploration *exploration;
    struct sr_error *error;
};

static void add_stage(struct sr_exploration *exploration, enum sr_stage_form form,
                      uint32_t advances) {
    exploration->stages[exploration->stage_count++].stage =
        (struct sr_explore_stage){form, advances};
}

static void plan_stages(struct sr_exploration *exploration,
                        const struct sr_explore_options *options) {
    add_stage(exploration, SR_STAGE_ADVANCES, 0);
    if (!options->no_faults)
        add_stage(exploration, SR_STAGE_FAULTS, 0);
    for (uint32_t advances = 1; advances <= SR_MIN(options->advances, SR_MAX_ADVANCES); advances++)
        add_stage(exploration, SR_STAGE_ADVANCES, advances);
    if (options->instants.with_reuse)
        add_stage(exploration, SR_STAGE_EARLIER, 0);
    if (options->advances > 0 && options->first_look)
        add_stage(exploration, SR_STAGE_FIRST_LOOK, 1);
    if (options->advances > 0 && !options->no_faults)
        add_stage(exploration, SR_STAGE_KILLS, 0);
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

/* The job's walk is still at the schedule that gave the hit. */
static void pass_hit_on(struct explorer *explorer, struct sr_explore_job *job, struct sr_hit hit) {
    const struct sr_explore_options *options = explorer->plan.options;
    sr_explore_job_schedule(job, &explorer->schedule);
    hit.schedule = &explorer->schedule;
    if (options->on_finding != NULL && !explorer->broken)
        explorer->stopped |= !options->on_finding(options->context, &hit);
}

static void record_death(struct explorer *explorer, struct sr_explore_job *job,
                         const struct sr_job_result *result) {
    const struct sr_outcome *outcome = sr_worker_outcome(job->worker);
    sr_explore_job_count(job, outcome);
    job->tally.work += result->crash != NULL ? SR_CRASH_WORK : SR_SPIN_WORK;
    job->spoiled_runs = 0;
    if (!sr_tree_at_leaf(job->walk)) /* another stage counts it */
        return;
    job->tally.verdicts[result->identity.verdict]++;
    count_hits(explorer->exploration, &result->identity, 1);
    pass_hit_on(explorer, job, sr_hit_of_death(&result->identity, result->crash, outcome));
}

static void collect(void *context, size_t index, const struct sr_job_result *result) {
    struct explorer *explorer = context;
    struct sr_explore_job *job = explorer->posted[index];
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
        struct sr_hit hit = sr_hit_of_finding(&breach->finding);
        count_hits(exploration, &hit.identity, breach->finding.count);
        if (!breach->passed_on)
            pass_hit_on(explorer, job, hit);
        breach->passed_on = true;
        breach->finding.count = 0;
    }
    exploration->schedules += job->tally.schedules;
    exploration->stages[explorer->stage].schedules += job->tally.schedules;
    exploration->overflowed |= job->walk->overflowed;
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        exploration->verdicts[i] += job->tally.verdicts[i];
    explorer->work += job->tally.work;
    job->tally = (struct sr_explore_tally){0};
}

static bool resume(void *context, size_t index) {
    struct explorer *explorer = context;
    struct sr_explore_job *job = &explorer->jobs[explorer->stage][index];
    if (explorer->stopped || job->out_of_units || explorer->work >= explorer->limit.work ||
        sr_should_stop(explorer->limit.deadline))
        return false;
    if (job->spoiled_runs >= SPOILED_RUNS_PER_CHILD) {
        sr_worker_retire(job->worker);
        job->spoiled_runs = 0;
    }
    job->work_allowed = explorer->limit.work - explorer->work;
    explorer->posted[index] = job;
    return true;
}

static void report_progress(void *context) {
    const struct explorer *explorer = context;
    const struct sr_explore_options *options = explorer->plan.options;
    if (options->on_progress != NULL)
        options->on_progress(options->context, explorer->exploration);
}

static void run_stage(struct explorer *explorer, size_t stage, struct stage_limit limit) {
    explorer->stage = stage;
    explorer->limit = limit;
    sr_pool_run(explorer->workers, explorer->job_count,
                &(struct sr_pool_owner){explorer, resume, collect, report_progress});
}

/* The part of a bounded search that a stage gets before the races, which get the rest. */
static double share_of(struct sr_explore_stage stage, bool judges_faults) {
    switch (stage.form) {
    case SR_STAGE_ADVANCES:
        return stage.advances == 0 ? 0.2 : 0;
    case SR_STAGE_EARLIER:
        return 0.15;
    case SR_STAGE_FIRST_LOOK:
        return 0.35;
    case SR_STAGE_FAULTS:
        return judges_faults ? 0.15 : 0.03;
    default:
        return 0.03;
    }
}

/* Lower goes first. Injected faults come last, since they are worth the least. */
static uint32_t rank_of(struct sr_explore_stage stage) {
    enum { RACES = 3, AFTER_RACES = RACES + SR_MAX_ADVANCES };
    static const uint32_t ranks[] = {[SR_STAGE_EARLIER] = 1,
                                     [SR_STAGE_FIRST_LOOK] = 2,
                                     [SR_STAGE_KILLS] = AFTER_RACES,
                                     [SR_STAGE_FAULTS] = AFTER_RACES + 1};
    return stage.form == SR_STAGE_ADVANCES && stage.advances > 0 ? RACES + stage.advances - 1
                                                                 : ranks[stage.form];
}

/* With `by_share`, only the stages that have a share run, each for that much of `whole`. */
static void run_stages(struct explorer *explorer, struct stage_limit whole, bool by_share) {
    const struct sr_exploration *exploration = explorer->exploration;
    double seconds = whole.deadline - sr_now();
    for (uint32_t rank = 0; rank < SR_MAX_STAGES; rank++) {
        for (size_t i = 0; i < exploration->stage_count; i++) {
            struct sr_explore_stage stage = exploration->stages[i].stage;
            double share = share_of(stage, !explorer->plan.run_options.spares_injected);
            struct stage_limit limit = whole;
            if (by_share && whole.deadline > 0)
                limit.deadline = SR_MIN(whole.deadline, sr_now() + share * seconds);
            if (by_share && whole.work != UINT64_MAX)
                limit.work =
                    SR_MIN(whole.work, explorer->work + 1 + (uint64_t)(share * (double)whole.work));
            if (rank_of(stage) == rank && (!by_share || share > 0))
                run_stage(explorer, i, limit);
        }
    }
}

static void run_posted_job(void *posted) {
    sr_explore_job_run(*(struct sr_explore_job **)posted);
}

static size_t size_of_walk(struct sr_explore_stage stage) {
    return sizeof(struct sr_tree_walk) + (sr_stage_depth(stage) + 1) * sizeof(struct sr_tree_node);
}

static size_t size_of_progress(const struct explorer *explorer) {
    return sizeof(struct sr_stage_progress) + explorer->plan.instants.kinds.count;
}

static void make_jobs(struct explorer *explorer) {
    size_t count = explorer->job_count;
    explorer->posted = sr_shared_new(count * sizeof(struct sr_explore_job *));
    for (size_t i = 0; i < count; i++)
        explorer->workers[i] = sr_worker_new(run_posted_job, &explorer->posted[i]);
    for (size_t s = 0; s < explorer->exploration->stage_count; s++) {
        struct sr_explore_stage stage = explorer->exploration->stages[s].stage;
        struct sr_stage_progress *progress = sr_shared_new(size_of_progress(explorer));
        explorer->jobs[s] = sr_shared_new(count * sizeof(struct sr_explore_job));
        for (size_t i = 0; i < count; i++) {
            struct sr_explore_job *job = &explorer->jobs[s][i];
            job->plan = &explorer->plan;
            job->progress = progress;
            job->worker = explorer->workers[i];
            job->walk = sr_shared_new(size_of_walk(stage));
            job->walk->stage = stage;
        }
    }
}

/* Sums the stage up, and frees its jobs. */
static void finish_stage(struct explorer *explorer, struct sr_stage_result *result,
                         struct sr_explore_job *jobs) {
    const struct sr_instants *instants = &explorer->plan.instants;
    for (size_t i = 0; i < instants->kinds.count; i++) {
        result->kinds += sr_stage_visits(result->stage, &instants->kinds.items[i]);
        result->kinds_covered += jobs->progress->covered[i];
    }
    result->finished = true;
    for (size_t i = 0; i < explorer->job_count; i++) {
        result->finished &= jobs[i].out_of_units && !jobs[i].walk->overflowed;
        sr_shared_free(jobs[i].walk, size_of_walk(result->stage));
    }
    sr_shared_free(jobs->progress, size_of_progress(explorer));
    sr_shared_free(jobs, explorer->job_count * sizeof *jobs);
}

static void run_plan(struct explorer *explorer) {
    const struct sr_explore_options *options = explorer->plan.options;
    struct sr_exploration *exploration = explorer->exploration;
    struct stage_limit whole = {options->deadline,
                                options->work_limit == 0 ? UINT64_MAX : options->work_limit};
    plan_stages(exploration, options);
    make_jobs(explorer);
    if (whole.deadline > 0 || whole.work != UINT64_MAX)
        run_stages(explorer, whole, true);
    run_stages(explorer, whole, false);
    for (size_t i = 0; i < explorer->job_count; i++)
        sr_worker_free(explorer->workers[i]);
    exploration->finished = true;
    for (size_t i = 0; i < exploration->stage_count; i++) {
        finish_stage(explorer, &exploration->stages[i], explorer->jobs[i]);
        exploration->finished &= exploration->stages[i].finished;
    }
    sr_shared_free(explorer->posted, explorer->job_count * sizeof(struct sr_explore_job *));
}

bool sr_explore(const struct sr_subject *subject, const struct sr_explore_options *options,
                struct sr_exploration *exploration, struct sr_error *error) {
    struct explorer explorer = {.job_count =
                                    SR_MIN(SR_MAX(options->jobs, 1U), (uint32_t)SR_MAX_JOBS),
                                .exploration = exploration,
                                .error = error};
    struct sr_explore_plan *plan = &explorer.plan;
    sr_exploration_release(exploration);
    if (!sr_instants_find(&plan->instants, &subject->timeline, &options->instants, error))
        return false;
    bool *truth_changes = sr_truth_changes_new(&subject->timeline, &subject->schedule);
    bool *idle_stores = sr_idle_stores_new(&subject->timeline);
    struct sr_changing_words *changing =
        options->by_use ? sr_changing_words_new(&subject->timeline) : NULL;
    plan->subject = subject;
    plan->options = options;
    plan->changing = changing;
    plan->run_options = sr_subject_run_options(subject);
    plan->run_options.keep_going = true; /* so that one finding hides no other */
    plan->run_options.errors = options->counts_errors ? subject->setup->errors : NULL;
    plan->run_options.digest = options->on_outcome != NULL;
    plan->tree = plan->first_look_tree = (struct sr_tree){
        &subject->timeline, &subject->schedule, truth_changes,   idle_stores,
        options->span,      !options->no_tears, options->by_use, options->whole_steps};
    if (options->span == 0 || options->span > FIRST_LOOK_SPAN)
        plan->first_look_tree.span = FIRST_LOOK_SPAN;
    plan->first_look_tree.tears = false;
    run_plan(&explorer);
    sr_instants_release(&plan->instants);
    SR_RELEASE(explorer.schedule.cues);
    free(truth_changes);
    free(idle_stores);
    free(changing);
    return !explorer.broken;
}

void sr_exploration_release(struct sr_exploration *exploration) {
    SR_RELEASE(exploration->hits);
    memset(exploration, 0, sizeof *exploration);
}
