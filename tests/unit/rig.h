/* Runs cases in the test's own process. */
#ifndef SR_TESTS_RIG_H
#define SR_TESTS_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "cpython/model/model.h"
#include "engine/case/cues.h"
#include "engine/case/text.h"
#include "engine/runner/runner.h"

struct rig {
    struct sr_model *model;
    struct sr_runner *runner;
    struct sr_outcome *outcome;
    struct sr_run_options options;
    struct sr_case test_case;
    struct sr_timeline timeline;
    struct sr_schedule schedule;
};

static inline int rig_setup(void **state) {
    struct rig *rig = sr_alloc(sizeof *rig);
    rig->model = sr_model_new(&(struct sr_model_options){0});
    rig->runner = sr_runner_new();
    rig->outcome = sr_outcome_new();
    rig->options.adapter = &sr_core_adapter;
    *state = rig;
    return 0;
}

static inline int rig_teardown(void **state) {
    struct rig *rig = *state;
    sr_model_free(rig->model);
    sr_runner_free(rig->runner);
    sr_outcome_free(rig->outcome);
    sr_case_release(&rig->test_case);
    sr_timeline_release(&rig->timeline);
    SR_RELEASE(rig->schedule.cues);
    free(rig);
    return 0;
}

#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

/* Makes the timeline and the schedule of rig->test_case. */
static inline void rig_stage(struct rig *rig) {
    sr_model_run(rig->model, &rig->test_case, &rig->timeline);
    sr_schedule_from_case(&rig->schedule, &rig->test_case, &rig->timeline);
}

/* `steps` are lines of a case, none of which may be skipped. */
static inline void rig_load(struct rig *rig, const char *python, const char *steps) {
    struct sr_text text = {0};
    struct sr_error error;
    sr_text_printf(&text, "stackrace case 1\npython %s\n%s", python, steps);
    if (!sr_case_parse(sr_text_slice(&text), "case", &rig->test_case, NULL, &error))
        fail_msg("%s", error.text);
    sr_text_release(&text);
    rig_stage(rig);
    for (size_t i = 0; i < rig->test_case.steps.count; i++)
        if (sr_model_skip_reason(rig->model, i) != NULL)
            fail_msg("step %zu: %s", i + 1, sr_model_skip_reason(rig->model, i));
}

/* Returns whether there was a finding. */
static inline bool rig_run(struct rig *rig) {
    return sr_runner_run(rig->runner, &rig->timeline, &rig->schedule, &rig->options, rig->outcome);
}

/* Runs, and on a finding prints the case and fails. */
static inline void rig_expect_clean(struct rig *rig) {
    if (!rig_run(rig))
        return;
    struct sr_case found = {0};
    struct sr_text text = {0};
    const struct sr_finding *finding = &rig->outcome->findings[0];
    sr_case_with_schedule(&found, &rig->test_case, &rig->timeline, &rig->schedule);
    sr_case_write(&text, &found, NULL, NULL);
    fputs(text.bytes, stdout);
    fail_msg("%s in sample %u: %s", sr_verdict_names[finding->judgement.verdict], finding->sample,
             finding->judgement.reason);
}

#endif
