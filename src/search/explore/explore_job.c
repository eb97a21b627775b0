#include "search/explore/explore_job.h"

#include <string.h>

#include "run/isolate/stop.h"
#include "run/subject/old_build.h"
#include "run/subject/work.h"

static const struct sr_tree *tree_of(const struct sr_explore_job *job) {
    return job->walk->stage.form == SR_STAGE_FIRST_LOOK ? &job->plan->first_look_tree
                                                        : &job->plan->tree;
}

bool sr_stage_visits(struct sr_explore_stage stage, const struct sr_instant_kind *kind) {
    return stage.form == SR_STAGE_EARLIER || kind->new_kind == SR_KIND_NONE;
}

/* False if the visit has nothing for this stage. */
static bool begin_visit(struct sr_explore_job *job, struct sr_visit visit, bool warm) {
    struct sr_explore_stage stage = job->walk->stage;
    job->kind = visit.kind;
    if (stage.form == SR_STAGE_EARLIER && visit.warm_at == SR_FOREVER)
        visit.warm_at = job->plan->tree.timeline->start;
    sr_tree_begin(job->walk, visit.starts, warm, visit.warm_at);
    return sr_stage_visits(stage, &job->plan->instants.kinds.items[visit.kind]);
}

static bool take_unit(struct sr_explore_job *job) {
    const struct sr_explore_options *options = job->plan->options;
    const struct sr_instants *instants = &job->plan->instants;
    enum sr_stage_form form = job->walk->stage.form;
    uint64_t variants = options->no_cold || options->no_warm || form == SR_STAGE_EARLIER ? 1 : 2;
    size_t count = form == SR_STAGE_FIRST_LOOK ? instants->kinds.count : instants->visits.count;
    for (;;) {
        uint64_t unit = atomic_fetch_add(&job->progress->next_unit, 1);
        uint64_t visit = unit / variants * SR_MAX(options->shards, 1U) + options->shard;
        job->out_of_units = visit >= count;
        if (job->out_of_units || begin_visit(job, instants->visits.items[visit],
                                             !options->no_warm && unit % variants == 0))
            return !job->out_of_units;
    }
}

static bool find_next_schedule(struct sr_explore_job *job) {
    while (!job->has_unit || !sr_tree_next(tree_of(job), job->walk)) {
        if (job->has_unit)
            job->progress->covered[job->kind] = true;
        job->has_unit = take_unit(job);
        if (!job->has_unit)
            return false;
    }
    return true;
}

void sr_explore_job_schedule(struct sr_explore_job *job, struct sr_schedule *schedule) {
    sr_tree_schedule(tree_of(job), job->walk, schedule);
}

static bool is_same_breach(const struct sr_breach_count *breach, const struct sr_finding *finding,
                           bool inside_read) {
    return breach->finding.judgement.verdict == finding->judgement.verdict &&
           breach->finding.needs == finding->needs && breach->inside_read == inside_read &&
           strcmp(breach->finding.judgement.reason, finding->judgement.reason) == 0 &&
           strcmp(breach->finding.detail.text, finding->detail.text) == 0;
}

static void count_breach(struct sr_explore_job *job, const struct sr_finding *finding) {
    bool inside_read = false;
    for (uint32_t i = 1; i <= job->walk->depth; i++)
        inside_read |= sr_tree_cue_bytes(&job->walk->path[i]) > 0;
    struct sr_finding plain = *finding;
    plain.detail.text[0] = '\0';
    if (job->breach_count >= SR_JOB_BREACHES / 4) /* the rest is for the reasons */
        finding = &plain;
    for (uint32_t i = 0; i < job->breach_count; i++) {
        if (is_same_breach(&job->breaches[i], finding, inside_read)) {
            job->breaches[i].finding.count += finding->count;
            return;
        }
    }
    job->breaches[job->breach_count++] = (struct sr_breach_count){*finding, inside_read, false};
}

/* Only the first of a kind reaches the parent, so an old one would hide a new one. */
static bool is_old_breach(struct sr_explore_job *job, const struct sr_finding *finding) {
    if (job->plan->subject->setup->old_build == 0)
        return false;
    struct sr_schedule schedule = {0};
    struct sr_hit hit = sr_hit_of_finding(finding);
    sr_explore_job_schedule(job, &schedule);
    hit.schedule = &schedule;
    bool shared = sr_old_build_shares(job->plan->subject, &hit, SR_ASK_HIT);
    SR_RELEASE(schedule.cues);
    return shared;
}

void sr_explore_job_count(struct sr_explore_job *job, const struct sr_outcome *outcome) {
    job->tally.work += sr_work_of_run(outcome);
    job->spoiled_runs += sr_outcome_needs_new_process(outcome);
    for (uint32_t i = 0; i < outcome->finding_count; i++)
        if (outcome->findings[i].judgement.verdict == SR_HANG &&
            outcome->findings[i].sample <= job->walk->racing_sample)
            sr_tree_abandon_node(job->walk);
    if (!sr_tree_at_leaf(job->walk))
        return;
    job->tally.schedules++;
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        job->tally.verdicts[i] += outcome->verdicts[i];
    for (uint32_t i = 0; i < outcome->finding_count; i++)
        if (!is_old_breach(job, &outcome->findings[i]))
            count_breach(job, &outcome->findings[i]);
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
    bool by_use = sr_tree_goes_by_use(&plan->tree, job->walk);
    struct sr_run_options options = plan->run_options;
    options.on_access = by_use ? note_access_to_use : note_access;
    options.on_use = by_use ? note_use : NULL;
    options.context = &uses;
    uses.changing = plan->changing;
    uses.on_word = note_word;
    uses.context = job->walk;
    sr_uses_restart(&uses);
    sr_worker_run(job->worker, plan->tree.timeline, schedule, &options);
}

void sr_explore_job_run(struct sr_explore_job *job) {
    static struct sr_schedule schedule; /* lasts as long as the child */
    const struct sr_explore_plan *plan = job->plan;
    const struct sr_outcome *outcome = sr_worker_outcome(job->worker);
    uint32_t known_breaches = job->breach_count;
    double deadline = sr_deadline_in(SR_JOB_SECONDS);
    while (job->breach_count == known_breaches && job->tally.work < job->work_allowed &&
           sr_now() < deadline && find_next_schedule(job)) {
        sr_explore_job_schedule(job, &schedule);
        run_node(job, &schedule);
        sr_explore_job_count(job, outcome);
        if (plan->options->on_outcome != NULL && sr_tree_at_leaf(job->walk))
            plan->options->on_outcome(plan->options->context, &schedule, outcome);
    }
}
