#include "run/subject/subject.h"

#include "cpython/model/model.h"
#include "cpython/record/recording.h"
#include "engine/case/cues.h"
#include "engine/case/text.h"

static void forget_stores(struct sr_step *step) {
    if (step->op == SR_OP_SAMPLE)
        step->operands[SR_SAMPLE_STORES] = 0;
    if (step->op == SR_OP_ADVANCE)
        step->operands[SR_ADVANCE_STORES] = 0;
}

/* Leaves the events and the instants of the cues as they were. */
static void drop_skipped_steps(struct sr_subject *subject) {
    struct sr_step *steps = subject->test_case.steps.items;
    sr_instant *starts = subject->timeline.step_starts.items;
    size_t kept = 0;
    size_t first_cue = 0; /* of those that stand before the next program step */
    for (size_t i = 0; i < subject->test_case.steps.count; i++) {
        bool is_cue = sr_ops[steps[i].op].role == SR_ROLE_SCHEDULE;
        if (is_cue || sr_model_skip_reason(subject->model, i) == NULL) {
            starts[kept] = starts[i];
            steps[kept++] = steps[i];
        } else {
            for (; first_cue < kept; first_cue++)
                forget_stores(&steps[first_cue]);
        }
        if (!is_cue)
            first_cue = kept;
    }
    subject->test_case.steps.count = subject->timeline.step_starts.count = kept;
}

void sr_subject_set_case(struct sr_subject *subject, const struct sr_case *variant) {
    if (variant != &subject->test_case)
        sr_case_copy(&subject->test_case, variant);
    if (subject->test_case.layout != NULL) {
        sr_model_run(subject->model, &subject->test_case, &subject->timeline);
        drop_skipped_steps(subject);
    }
    sr_schedule_from_case(&subject->schedule, &subject->test_case, &subject->timeline);
}

void sr_subject_from_case(struct sr_subject *subject, const struct sr_case *test_case,
                          const struct sr_adapter *adapter) {
    if (subject->model != NULL)
        sr_model_free(subject->model);
    subject->model = sr_model_new(&(struct sr_model_options){.symbols = adapter->symbols});
    sr_text_clear(&subject->recording);
    if (test_case->layout != &subject->own_layout)
        sr_text_clear(&subject->layout_file);
    sr_subject_set_case(subject, test_case);
}

void sr_subject_set_schedule(struct sr_subject *subject, const struct sr_schedule *schedule) {
    struct sr_case variant = {0};
    sr_case_with_schedule(&variant, &subject->test_case, &subject->timeline, schedule);
    sr_subject_set_case(subject, &variant);
    sr_case_release(&variant);
}

void sr_subject_borrow(struct sr_subject *copy, const struct sr_subject *original,
                       const struct sr_adapter *adapter) {
    sr_subject_release(copy);
    if (original->test_case.layout != NULL) {
        sr_subject_from_case(copy, &original->test_case, adapter);
    } else {
        copy->timeline = original->timeline;
        copy->borrows_timeline = true;
        sr_subject_set_case(copy, &original->test_case);
    }
    sr_text_printf(&copy->path, "%s", sr_text_string(&original->path));
    sr_text_printf(&copy->recording, "%s", sr_text_string(&original->recording));
    sr_text_printf(&copy->layout_file, "%s", sr_text_string(&original->layout_file));
}

void sr_subject_write(const struct sr_subject *subject, const char *comment, struct sr_text *text) {
    struct sr_case_origin origin = {0};
    if (subject->recording.length > 0)
        origin = (struct sr_case_origin){.kind = SR_ORIGIN_RECORDING, .path = subject->recording};
    else if (subject->layout_file.length > 0)
        origin =
            (struct sr_case_origin){.kind = SR_ORIGIN_LAYOUT_FILE, .path = subject->layout_file};
    sr_case_write(text, &subject->test_case, &origin, comment);
}

void sr_subject_release(struct sr_subject *subject) {
    sr_case_release(&subject->test_case);
    if (!subject->borrows_timeline)
        sr_timeline_release(&subject->timeline);
    if (subject->process != NULL)
        sr_recording_release(subject->process);
    free(subject->process);
    SR_RELEASE(subject->schedule.cues);
    sr_text_release(&subject->path);
    sr_text_release(&subject->recording);
    sr_text_release(&subject->layout_file);
    if (subject->model != NULL)
        sr_model_free(subject->model);
    *subject = (struct sr_subject){0};
}
