#include "search/confirm/confirm.h"

#include "engine/case/cues.h"
#include "run/isolate/stop.h"
#include "run/subject/work.h"
#include "search/explore/nearby.h"

enum {
    RACE_WORK = 40000, /* for all the samples together: a few seconds */
    MOST_RACE_ADVANCES = 2,
};

struct confirmer {
    struct sr_confirmation *result;
    const struct sr_hit *wanted;
    enum sr_finding_class worst; /* a finding may need no more than the case has */
    struct sr_schedule schedule; /* that gave the finding, unless it is the case's own */
    double deadline;
    struct sr_error *error;
};

/* One of the case's samples, in real instants. */
struct sample_span {
    struct sr_period starts;
    sr_instant reach; /* its advances go no further */
    uint32_t advances;
    bool faults;
};

static bool is_wanted(const struct confirmer *confirmer, const struct sr_identity *identity) {
    const struct sr_hit *wanted = confirmer->wanted;
    return wanted == NULL || sr_identity_equal(identity, &wanted->identity) ||
           sr_identity_same_stray_access(identity, &wanted->identity);
}

static bool is_over(const struct confirmer *confirmer) {
    return confirmer->result->found || sr_should_stop(confirmer->deadline);
}

static void note_other(struct sr_confirmation *result, const struct sr_identity *identity) {
    for (size_t i = 0; i < result->others.count; i++)
        if (sr_identity_equal(&result->others.items[i], identity))
            return;
    *SR_PUSH(result->others) = *identity;
}

static bool consider_hit(void *context, const struct sr_hit *hit) {
    struct confirmer *confirmer = context;
    struct sr_confirmation *result = confirmer->result;
    if (result->found || hit->needs > confirmer->worst)
        return !result->found;
    if (!is_wanted(confirmer, &hit->identity)) {
        note_other(result, &hit->identity);
        return true;
    }
    for (size_t i = 0; hit->schedule != NULL && i < hit->schedule->cues.count; i++)
        *SR_PUSH(confirmer->schedule.cues) = hit->schedule->cues.items[i];
    result->found = true;
    result->hit = (struct sr_hit){hit->identity, hit->needs, hit->strand, .window = hit->window};
    return false;
}

static void add_runs(struct sr_confirmation *result, uint64_t runs, const uint64_t *verdicts) {
    result->executions += runs;
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        result->verdicts[i] += verdicts[i];
}

static bool try_own_schedule(struct confirmer *confirmer) {
    struct sr_confirmation *result = confirmer->result;
    struct sr_trial trial;
    struct sr_nearby nearby = {
        .subject = &result->real,
        .sandbox =
            sr_sandbox_new(&result->real, SR_RUN_TRACED | SR_RUN_KEEP_GOING | SR_RUN_AS_STORED),
        .work = UINT64_MAX,
        .cues_only = true,
        .deadline = confirmer->deadline,
        .context = confirmer,
        .on_finding = consider_hit,
    };
    bool ran = sr_sandbox_run(nearby.sandbox, NULL, &trial, confirmer->error);
    if (ran && confirmer->wanted == NULL)
        confirmer->worst = trial.outcome->needs;
    for (size_t i = 0; ran && i < sr_trial_count(&trial); i++) {
        struct sr_hit hit = sr_trial_hit(&trial, i);
        consider_hit(confirmer, &hit);
    }
    add_runs(result, 1, trial.verdicts);
    ran = ran && (result->found || sr_explore_nearby(&nearby, &trial, confirmer->error));
    add_runs(result, nearby.executions, nearby.verdicts);
    sr_sandbox_free(nearby.sandbox);
    return ran;
}

/* The whole of the next program step if the schedule step lies inside that, or else its instant.
 * `given` has the model's count of stores, which may be more than none where the real one is not.
 */
static struct sr_period period_of_step(const struct sr_subject *real, const struct sr_case *given,
                                       size_t step) {
    const sr_instant *starts = real->timeline.step_starts.items;
    size_t count = given->steps.count, next = step;
    while (next < count && sr_ops[given->steps.items[next].op].role == SR_ROLE_SCHEDULE)
        next++;
    struct sr_period period = {starts[step], starts[step]};
    if (*sr_step_stores(&given->steps.items[step]) > 0)
        period.last = next + 1 < count ? starts[next + 1] : sr_timeline_end(&real->timeline);
    return period;
}

static struct sample_span span_of_sample(const struct sr_subject *real, const struct sr_case *given,
                                         size_t sample) {
    struct sample_span span = {.starts = period_of_step(real, given, sample)};
    for (size_t i = sample + 1; i < given->steps.count && given->steps.items[i].op != SR_OP_SAMPLE;
         i++) {
        enum sr_op op = given->steps.items[i].op;
        span.faults |= sr_op_is_fault(op) || op == SR_OP_KILL;
        span.advances += op == SR_OP_ADVANCE;
        if (op == SR_OP_ADVANCE)
            span.reach = period_of_step(real, given, i).last;
    }
    return span;
}

static bool try_variant(struct confirmer *confirmer, struct sr_sandbox *sandbox,
                        const struct sr_case *variant) {
    struct sr_trial trial;
    struct sr_schedule schedule = {0};
    if (!sr_sandbox_run(sandbox, variant, &trial, confirmer->error))
        return false;
    add_runs(confirmer->result, 1, trial.verdicts);
    sr_schedule_from_case(&schedule, variant, &confirmer->result->real.timeline);
    for (size_t i = 0; i < sr_trial_count(&trial); i++) {
        struct sr_hit hit = sr_trial_hit(&trial, i);
        hit.schedule = &schedule;
        consider_hit(confirmer, &hit);
    }
    SR_RELEASE(schedule.cues);
    return true;
}

/* Each cue that lies inside a step goes through it, to just after each store to a known field. */
static bool move_cues_in_steps(struct confirmer *confirmer, const struct sr_case *given) {
    struct sr_subject *real = &confirmer->result->real;
    struct sr_sandbox *sandbox = sr_sandbox_new(real, SR_RUN_KEEP_GOING | SR_RUN_AS_STORED);
    struct sr_case variant = {0};
    bool ran = true;
    for (size_t i = given->steps.count; i-- > 0;) {
        if (sr_step_stores(&given->steps.items[i]) == NULL)
            continue;
        struct sr_period period = period_of_step(real, given, i);
        sr_case_copy(&variant, &real->test_case);
        for (sr_instant now = period.first; ran && now < period.last && !is_over(confirmer);
             now++) {
            *sr_step_stores(&variant.steps.items[i]) = now + 1 - period.first;
            if (real->timeline.events.items[now].field != SR_NO_FIELD)
                ran = try_variant(confirmer, sandbox, &variant);
        }
    }
    sr_case_release(&variant);
    sr_sandbox_free(sandbox);
    return ran;
}

static bool race_sample(struct confirmer *confirmer, struct sample_span span, uint64_t work) {
    struct sr_exploration exploration = {0};
    struct sr_explore_options options = {
        .advances = SR_MIN(span.advances, (uint32_t)MOST_RACE_ADVANCES),
        .instants.starts = &span.starts,
        .span = span.reach - SR_MIN(span.reach, span.starts.first),
        .no_faults = !span.faults,
        .deadline = confirmer->deadline,
        .work_limit = work,
        .context = confirmer,
        .on_finding = consider_hit,
    };
    bool ran = sr_explore(&confirmer->result->real, &options, &exploration, confirmer->error);
    add_runs(confirmer->result, exploration.schedules, exploration.verdicts);
    sr_exploration_release(&exploration);
    return ran;
}

/* The last first, since that is where a shrunk case goes wrong. */
static bool race_samples(struct confirmer *confirmer, const struct sr_case *given) {
    const struct sr_subject *real = &confirmer->result->real;
    uint64_t work = RACE_WORK / (sr_subject_is_slow(real) ? SR_PROFILER_WORK : 1);
    bool ran = true;
    for (size_t i = given->steps.count; ran && !is_over(confirmer) && work > 1 && i-- > 0;) {
        if (given->steps.items[i].op != SR_OP_SAMPLE)
            continue;
        struct sample_span span = span_of_sample(real, given, i);
        if (span.advances > 0 || span.faults)
            ran = race_sample(confirmer, span, work /= 2);
    }
    return ran;
}

/* Whether a search that found nothing shows that there is nothing. */
static bool check_absence(const struct confirmer *confirmer) {
    const struct sr_confirmation *result = confirmer->result;
    const struct sr_subject *real = &result->real;
    const char *name = sr_subject_name(real);
    if (sr_should_stop(confirmer->deadline))
        return sr_fail(confirmer->error, "%s: %s before every schedule had run", name,
                       sr_interrupted() ? "interrupted" : "the time ran out");
    if (confirmer->wanted != NULL && real->real.made.departure != NULL)
        return sr_fail(confirmer->error, "%s: real CPython did not do just what the case does: %s",
                       name, real->real.made.departure);
    return true;
}

bool sr_confirm(const struct sr_subject *subject, const struct sr_hit *wanted, double deadline,
                struct sr_confirmation *confirmation, struct sr_error *error) {
    struct confirmer confirmer = {confirmation, wanted, .deadline = deadline, .error = error};
    struct sr_subject *real = &confirmation->real;
    const struct sr_case *given = &subject->test_case;
    confirmation->setup = *subject->setup;
    confirmation->setup.judges_faults = true; /* `worst` keeps out those that the case has not */
    confirmer.worst = wanted != NULL ? wanted->needs : SR_REACHABLE;
    real->setup = &confirmation->setup;
    sr_text_printf(&real->path, "%s", sr_text_string(&subject->path));
    sr_subject_set_real_case(real, given);
    if (!sr_subject_check_made(real, error))
        return false;
    if (!sr_adapter_supports(real->setup->adapter, real->test_case.layout))
        return sr_lack(error, "%s: the Python at hand is %s, and the unwinder '%s' reads %s only",
                       sr_subject_name(real), sr_layout_release(real->test_case.layout).text,
                       real->setup->adapter->name, real->setup->adapter->builds);
    if (real->test_case.steps.count != given->steps.count)
        return sr_lack(error, "%s: a step of it cannot run on Python %s, which is the one at hand",
                       sr_subject_name(real), sr_layout_release(real->test_case.layout).text);
    bool ran = try_own_schedule(&confirmer) && move_cues_in_steps(&confirmer, given) &&
               race_samples(&confirmer, given) &&
               (confirmation->found || check_absence(&confirmer));
    if (ran && confirmer.schedule.cues.count > 0)
        sr_subject_set_schedule(real, &confirmer.schedule);
    SR_RELEASE(confirmer.schedule.cues);
    return ran;
}

void sr_confirmation_release(struct sr_confirmation *confirmation) {
    sr_subject_release(&confirmation->real);
    SR_RELEASE(confirmation->others);
}
