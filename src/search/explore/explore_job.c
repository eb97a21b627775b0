#include "search/explore/explore_job.h"

#include "run/isolate/stop.h"
#include "run/subject/work.h"

/* A prime above any count of blocks, so that multiplying by it only shuffles them. */
#define BLOCK_STRIDE UINT64_C(2654435761)

static bool take_unit(struct sr_explore_job *job) {
    const struct sr_explore_plan *plan = job->plan;
    const struct sr_explore_options *options = plan->options;
    uint64_t variants = options->no_cold || options->no_warm ? 1 : 2;
    uint64_t unit = atomic_fetch_add(plan->next_unit, 1);
    uint64_t block = unit / variants * SR_MAX(options->shards, 1U) + options->shard;
    job->out_of_units = block >= plan->block_count;
    if (job->out_of_units)
        return false;
    /* So that a search which is cut short has seen all parts of the timeline. */
    block = block * BLOCK_STRIDE % plan->block_count;
    uint64_t first = plan->starts.first + block * plan->block_size;
    uint64_t last = SR_MIN(first + plan->block_size - 1, plan->starts.last);
    sr_tree_begin(&job->walk, (struct sr_period){(sr_instant)first, (sr_instant)last},
                  !options->no_warm && unit % variants == 0, job->stage);
    return true;
}

static bool find_next_schedule(struct sr_explore_job *job) {
    while (!job->has_unit || !sr_tree_next(&job->plan->tree, &job->walk)) {
        job->has_unit = take_unit(job);
        if (!job->has_unit)
            return false;
    }
    return true;
}

/* Tells apart still samples, failed reads, cut reads, plain advances and tears. */
static unsigned find_shape(const struct sr_tree_walk *walk) {
    bool inside_read = false;
    for (uint32_t i = 1; i <= walk->depth; i++)
        inside_read |= sr_tree_cue_bytes(&walk->path[i]) > 0;
    return (unsigned)(walk->depth > 0) << 2 | (unsigned)walk->stage.faults << 1 | inside_read;
}

static void count_breach(struct sr_explore_job *job, const struct sr_judgement *judgement) {
    unsigned shape = find_shape(&job->walk);
    struct sr_breach_count *breach = job->breaches;
    struct sr_breach_count *end = job->breaches + job->breach_count;
    while (breach < end && (breach->verdict != judgement->verdict ||
                            breach->reason != judgement->reason || breach->shape != shape))
        breach++;
    if (breach == job->breaches + SR_JOB_BREACHES)
        return;
    if (breach == end) {
        *breach = (struct sr_breach_count){judgement->verdict, judgement->reason, shape, false, 0};
        job->breach_count++;
    }
    breach->count++;
}

void sr_explore_job_count(struct sr_explore_job *job, const struct sr_outcome *outcome) {
    job->tally.work += sr_work_of_run(outcome);
    job->spoiled_runs += sr_outcome_needs_new_process(outcome);
    for (uint32_t i = 0; i < outcome->finding_count; i++)
        if (outcome->findings[i].judgement.verdict == SR_HANG &&
            outcome->findings[i].sample <= job->walk.racing_sample)
            sr_tree_abandon_node(&job->walk);
    if (!sr_tree_at_leaf(&job->walk))
        return;
    job->tally.schedules++;
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        job->tally.verdicts[i] += outcome->verdicts[i];
    for (uint32_t i = 0; i < outcome->finding_count; i++)
        count_breach(job, &outcome->findings[i].judgement);
}

/* The context of a run is an sr_uses, whose own context is the walk. */

static void note_access(void *context, const struct sr_access *access, const void *buffer) {
    (void)buffer;
    sr_tree_note_access(((struct sr_uses *)context)->context, access);
}

static void note_access_to_use(void *context, const struct sr_access *access, const void *buffer) {
    struct sr_uses *uses = context;
    sr_uses_add_access(uses, access, buffer, sr_tree_note_access(uses->context, access));
}

static void note_use(void *uses, const void *bytes, size_t length) {
    sr_uses_add(uses, bytes, length);
}

static void note_word(void *walk, uint32_t read, uint32_t byte) {
    sr_tree_note_word(walk, read, byte);
}

static void run_node(struct sr_explore_job *job, const struct sr_schedule *schedule) {
    static struct sr_uses uses; /* lasts as long as the child */
    const struct sr_explore_plan *plan = job->plan;
    bool by_use = sr_tree_goes_by_use(&plan->tree, &job->walk);
    struct sr_run_options options = plan->run_options;
    options.on_access = by_use ? note_access_to_use : note_access;
    options.on_use = by_use ? note_use : NULL;
    options.context = &uses;
    uses.changing = plan->changing;
    uses.on_word = note_word;
    uses.context = &job->walk;
    sr_uses_restart(&uses);
    sr_worker_run(job->worker, plan->tree.timeline, schedule, &options);
}

void sr_explore_job_run(void *context) {
    static struct sr_schedule schedule; /* lasts as long as the child */
    struct sr_explore_job *job = context;
    const struct sr_explore_plan *plan = job->plan;
    const struct sr_outcome *outcome = sr_worker_outcome(job->worker);
    uint32_t known_breaches = job->breach_count;
    double deadline = sr_deadline_in(SR_JOB_SECONDS);
    while (job->breach_count == known_breaches && job->tally.work < job->work_allowed &&
           sr_now() < deadline && find_next_schedule(job)) {
        sr_tree_schedule(&plan->tree, &job->walk, &schedule);
        run_node(job, &schedule);
        sr_explore_job_count(job, outcome);
        if (plan->options->on_outcome != NULL && sr_tree_at_leaf(&job->walk))
            plan->options->on_outcome(plan->options->context, &schedule, outcome);
    }
}
