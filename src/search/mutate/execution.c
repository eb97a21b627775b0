#include "search/mutate/execution.h"

#include "base/clock.h"
#include "base/random.h"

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

static bool is_only_counted(const struct sr_execution *execution, struct sr_identity identity) {
    const struct sr_subject *subject = &execution->subject;
    return sr_accepted_find(subject->setup->accepted, &identity,
                            sr_layout_series(&subject->timeline.layout), NULL,
                            &subject->test_case) != NULL;
}

/* Each hang costs as much as hundreds of runs. A few inputs keep the whole budget, for what may lie
 * at the end of a long loop. */
static bool is_known_to_hang(const struct sr_execution *execution, struct sr_slice input) {
    enum { WHOLE_BUDGET_ODDS = 32 };
    const struct sr_accepted *accepted = execution->subject.setup->accepted;
    return accepted != NULL && accepted->entries.count > 0 &&
           !execution->subject.setup->is_profiler &&
           is_only_counted(execution, sr_identity_of(SR_HANG, SR_OUT_OF_BUDGET)) &&
           sr_hash(0, input.bytes, input.length) % WHOLE_BUDGET_ODDS != 0;
}

static const struct sr_fuzz_target *target_of(const struct sr_execution *execution,
                                              struct sr_slice input) {
    return execution->settings.target != NULL ? execution->settings.target
                                              : sr_target_of_input(input);
}

void sr_execution_run(struct sr_execution *execution, struct sr_slice input) {
    struct sr_subject *subject = &execution->subject;
    struct sr_run_options options = sr_subject_run_options(subject);
    options.trace = options.keep_going = true; /* an accepted finding must hide no other */
    execution->target = target_of(execution, input);
    execution->ran = sr_subject_set_input(subject, input, execution->target) &&
                     subject->making == SR_MADE &&
                     (subject->fixed || !sr_model_met_limit(subject->model));
    if (!execution->ran)
        return;
    options.known_to_hang = is_known_to_hang(execution, input);
    sr_runner_run(execution->runner, &subject->timeline, &subject->schedule, &options,
                  execution->outcome);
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
    counts->with_frame += outcome->deepest > 0;
    counts->deepest = SR_MAX(counts->deepest, outcome->deepest);
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        tally->verdicts[i] += outcome->verdicts[i];
    if (execution->settings.fixed != NULL)
        log_visits(execution->settings.fixed, &execution->subject.schedule);
    for (uint32_t i = 0; i < outcome->finding_count; i++) {
        if (!execution->settings.crashes_only &&
            !is_only_counted(execution, sr_identity_of_finding(&outcome->findings[i]))) {
            tally->breach = outcome->findings[i].judgement.verdict;
            return &outcome->findings[i];
        }
    }
    return NULL;
}
