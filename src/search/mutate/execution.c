#include "search/mutate/execution.h"

#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "run/subject/old_build.h"

void sr_execution_init(struct sr_execution *execution, const struct sr_fuzz_settings *settings,
                       struct sr_outcome *outcome) {
    *execution = (struct sr_execution){
        .settings = *settings,
        .subject = {settings->setup, .model_options.max_events = SR_FUZZ_EVENTS,
                    .real_store_limit = SR_REAL_FUZZ_STORES},
        .runner = sr_runner_new(),
        .outcome = outcome,
    };
    if (settings->fixed != NULL)
        sr_subject_fix_timeline(&execution->subject, &settings->fixed->timeline);
}

void sr_execution_release(struct sr_execution *execution) {
    sr_subject_release(&execution->subject);
    sr_runner_free(execution->runner);
    sr_segments_release(&execution->segments);
}

/* Null if no entry covers it now. */
static struct sr_entry_tally *find_entry(const struct sr_execution *execution,
                                         struct sr_identity identity) {
    static struct sr_entry_tally uncounted;
    const struct sr_subject *subject = &execution->subject;
    struct sr_fuzz_tally *tally = execution->settings.tally;
    const struct sr_acceptance *entry =
        sr_accepted_find(subject->setup->accepted, &identity,
                         sr_layout_series(&subject->timeline.layout), NULL, &subject->test_case);
    if (entry == NULL)
        return NULL;
    ptrdiff_t index = entry - subject->setup->accepted->entries.items;
    struct sr_entry_tally *counts =
        index < SR_COUNTED_ENTRIES ? &tally->entries[index] : &uncounted;
    return counts->expiry == 0 || tally->executions < counts->expiry ? counts : NULL;
}

/* Each hang costs as much as hundreds of runs. A few inputs keep the whole budget, for what may lie
 * at the end of a long loop. */
static bool is_known_to_hang(const struct sr_execution *execution, struct sr_slice input) {
    enum { WHOLE_BUDGET_ODDS = 32 };
    const struct sr_accepted *accepted = execution->subject.setup->accepted;
    return (execution->old_build_hangs ||
            (accepted != NULL && accepted->entries.count > 0 &&
             find_entry(execution, sr_identity_of(SR_HANG, SR_OUT_OF_BUDGET)) != NULL)) &&
           sr_hash(0, input.bytes, input.length) % WHOLE_BUDGET_ODDS != 0;
}

static void run_subject(struct sr_execution *execution, bool hurried) {
    struct sr_subject *subject = &execution->subject;
    struct sr_run_options options = sr_subject_run_options(subject);
    options.trace = options.keep_going = true; /* an accepted finding must hide no other */
    options.errors = subject->setup->errors;
    options.known_to_hang = execution->hurried = hurried;
    sr_runner_run(execution->runner, &subject->timeline, &subject->schedule, &options,
                  execution->outcome);
}

static const struct sr_fuzz_target *target_of(const struct sr_execution *execution,
                                              struct sr_slice input) {
    return execution->settings.target != NULL ? execution->settings.target
                                              : sr_target_of_input(input);
}

void sr_execution_run(struct sr_execution *execution, struct sr_slice input) {
    struct sr_subject *subject = &execution->subject;
    execution->target = target_of(execution, input);
    execution->ran = sr_subject_set_input(subject, input, execution->target) &&
                     subject->making == SR_MADE &&
                     (subject->fixed || !sr_model_met_limit(subject->model));
    if (execution->ran)
        run_subject(execution, is_known_to_hang(execution, input));
}

static bool hold_input(struct sr_fuzz_tally *tally, const struct sr_hit *hit,
                       struct sr_slice input) {
    struct sr_held_input *held = tally->held;
    while (held < tally->held + tally->held_count &&
           (held->needs != hit->needs || !sr_identity_equal(&held->identity, &hit->identity)))
        held++;
    if (tally->mutations >= tally->holding_mutations || input.length > sizeof held->bytes ||
        held == tally->held + SR_HELD_INPUTS)
        return false;
    tally->held_count += held->hits == 0;
    if (held->hits++ == 0 || input.length < held->length) {
        held->identity = hit->identity;
        held->needs = hit->needs;
        held->length = (uint32_t)input.length;
        memcpy(held->bytes, input.bytes, input.length);
    }
    return true;
}

/* Returns the first that is left. A hang that only one build has in a hurry may be no hang, so the
 * input then runs again. */
static const struct sr_finding *pass_over_known(struct sr_execution *execution,
                                                struct sr_slice input) {
    const struct sr_outcome *outcome = execution->outcome;
    for (uint32_t i = 0; i < outcome->finding_count; i++) {
        struct sr_hit hit = sr_hit_of_finding(&outcome->findings[i]);
        if (execution->settings.crashes_only && hit.identity.verdict != SR_DECLINED)
            continue;
        bool hangs = hit.identity.verdict == SR_HANG;
        bool hurried = hangs && execution->hurried;
        if (sr_old_build_shares(&execution->subject, &hit,
                                hurried ? SR_ASK_SHORT_HANG : SR_ASK_HIT)) {
            execution->old_build_hangs |= hangs;
            continue;
        }
        struct sr_entry_tally *entry = find_entry(execution, hit.identity);
        if (entry != NULL) {
            entry->hits++;
        } else if (hurried) {
            run_subject(execution, false);
            i = UINT32_MAX;
        } else if (hit.identity.verdict == SR_BLOAT ||
                   !hold_input(execution->settings.tally, &hit, input)) {
            return &outcome->findings[i];
        }
    }
    return NULL;
}

static void log_visits(const struct sr_fixed_timeline *fixed, const struct sr_schedule *schedule) {
    for (size_t i = 0; i < schedule->cues.count; i++) {
        const struct sr_cue *cue = &schedule->cues.items[i];
        uint32_t kind =
            fixed->segment_kinds.items[sr_segment_at(&fixed->instants.segments, cue->instant)];
        if (cue->action == SR_CUE_SAMPLE && kind != SR_NO_INDEX)
            atomic_store_explicit(&fixed->log->covered[kind], true, memory_order_relaxed);
    }
}

const struct sr_finding *sr_execution_test(struct sr_execution *execution, struct sr_slice input) {
    struct sr_fuzz_tally *tally = execution->settings.tally;
    const struct sr_outcome *outcome = execution->outcome;
    ptrdiff_t id = target_of(execution, input) - sr_targets;
    struct sr_target_counts *counts = &tally->targets[id == SR_TARGET_ANY ? SR_TARGET_RACE : id];
    tally->executions++;
    counts->executions++;
    const struct sr_subject *subject = &execution->subject;
    uint64_t recordings = subject->real.recordings;
    double start = sr_now();
    sr_execution_run(execution, input);
    counts->cpu_seconds += sr_now() - start;
    if (subject->real.recordings != recordings && subject->making == SR_MADE) {
        tally->programs++;
    } else if (subject->real.recordings != recordings && subject->making == SR_MAKING_FAILED) {
        tally->failed_programs++;
        tally->trouble = subject->trouble;
    }
    if (!execution->ran)
        return NULL;
    const struct sr_finding *finding = pass_over_known(execution, input);
    if (tally->held_count > 0 && tally->mutations >= tally->holding_mutations)
        tally->limit = 0;
    counts->with_frame += outcome->deepest > 0;
    counts->deepest = SR_MAX(counts->deepest, outcome->deepest);
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        tally->verdicts[i] += outcome->verdicts[i];
    if (execution->settings.fixed != NULL)
        log_visits(execution->settings.fixed, &execution->subject.schedule);
    if (finding != NULL)
        tally->breach = finding->judgement.verdict;
    return finding;
}
