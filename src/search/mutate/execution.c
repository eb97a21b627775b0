#include "search/mutate/execution.h"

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

void sr_execution_run(struct sr_execution *execution, struct sr_slice input,
                      const struct sr_fuzz_target *target) {
    struct sr_subject *subject = &execution->subject;
    struct sr_run_options options = sr_subject_run_options(subject);
    options.trace = options.keep_going = true; /* an accepted finding must hide no other */
    execution->ran = sr_subject_set_input(subject, input, target) && subject->making == SR_MADE;
    const struct sr_timeline *modelled = sr_subject_modelled(subject);
    /* The model counts long stores against its limit too, though by less than this. */
    execution->ran &=
        subject->fixed || modelled->events.count + modelled->bytes.length / 16 < SR_FUZZ_EVENTS;
    if (execution->ran)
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

static bool is_only_counted(const struct sr_execution *execution,
                            const struct sr_finding *finding) {
    const struct sr_subject *subject = &execution->subject;
    struct sr_identity identity = sr_identity_of_finding(finding);
    return execution->settings.crashes_only ||
           sr_accepted_find(subject->setup->accepted, &identity,
                            sr_layout_series(&subject->timeline.layout), NULL,
                            &subject->test_case) != NULL;
}

const struct sr_finding *sr_execution_test(struct sr_execution *execution, struct sr_slice input,
                                           const struct sr_fuzz_target *target) {
    struct sr_fuzz_tally *tally = execution->settings.tally;
    const struct sr_outcome *outcome = execution->outcome;
    tally->executions++;
    const struct sr_subject *subject = &execution->subject;
    uint64_t recordings = subject->real.recordings;
    sr_execution_run(execution, input, target);
    if (subject->real.recordings != recordings && subject->making == SR_MADE) {
        tally->programs++;
    } else if (subject->real.recordings != recordings && subject->making == SR_MAKING_FAILED) {
        tally->failed_programs++;
        tally->trouble = subject->trouble;
    }
    if (!execution->ran)
        return NULL;
    tally->with_frame += outcome->deepest > 0;
    tally->deepest = SR_MAX(tally->deepest, outcome->deepest);
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        tally->verdicts[i] += outcome->verdicts[i];
    if (execution->settings.fixed != NULL)
        log_visits(execution->settings.fixed, &execution->subject.schedule);
    for (uint32_t i = 0; i < outcome->finding_count; i++) {
        if (!is_only_counted(execution, &outcome->findings[i])) {
            tally->breach = outcome->findings[i].judgement.verdict;
            return &outcome->findings[i];
        }
    }
    return NULL;
}
