#include "run/subject/subject.h"

#include <string.h>

#include "base/paths.h"
#include "engine/case/cues.h"

static void forget_stores(struct sr_step *step) {
    if (sr_step_stores(step) != NULL)
        *sr_step_stores(step) = 0;
}

/* Leaves the events and the instants of the cues as they were. */
static void drop_skipped_steps(struct sr_subject *subject, struct sr_timeline *timeline) {
    struct sr_step *steps = subject->test_case.steps.items;
    sr_instant *starts = timeline->step_starts.items;
    size_t kept = 0;
    size_t first_cue = 0; /* of those that stand before the next program step */
    for (size_t i = 0; i < timeline->step_starts.count; i++) {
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
    subject->test_case.steps.count = timeline->step_starts.count = kept;
}

static void drop_program(struct sr_case *test_case) {
    sr_case_drop(test_case, SR_ROLE_PROGRAM);
    sr_case_drop(test_case, SR_ROLE_CORRUPTION);
    test_case->layout = NULL;
    test_case->real = false;
}

static void run_model(struct sr_subject *subject, struct sr_timeline *timeline) {
    if (subject->model == NULL) {
        const struct sr_adapter *adapter = subject->setup->adapter;
        subject->model_options.symbols = adapter->symbols;
        subject->model_options.all_loop_frames =
            adapter->hook != NULL || (adapter->dialect.shows & SR_STITCHES_TASKS) != 0;
        subject->model = sr_model_new(&subject->model_options);
    }
    sr_model_run(subject->model, &subject->test_case, timeline);
    drop_skipped_steps(subject, timeline);
}

static void run_on_model(struct sr_subject *subject) {
    if (subject->borrows_timeline)
        subject->timeline = (struct sr_timeline){0};
    subject->borrows_timeline = subject->test_case.real = false;
    run_model(subject, &subject->timeline);
}

/* The model says which steps can run. Its timeline stands in for one that cannot be made. */
static enum sr_making run_on_cpython(struct sr_subject *subject) {
    const struct sr_maker *maker = subject->real.maker = subject->setup->maker;
    const struct sr_layout *build = maker->find_build(subject->test_case.layout, &subject->trouble);
    if (build != NULL)
        subject->test_case.layout = build;
    if (!subject->borrows_timeline)
        sr_timeline_release(&subject->timeline);
    subject->borrows_timeline = true;
    run_model(subject, &subject->modelled);
    subject->timeline = subject->modelled;
    if (build == NULL)
        return SR_MAKING_REFUSED;
    if (subject->real_store_limit != 0 &&
        sr_timeline_end(&subject->modelled) - subject->modelled.start > subject->real_store_limit) {
        sr_fail(&subject->trouble, "the program is too long to be worth recording");
        return SR_MAKING_REFUSED;
    }
    return sr_real_program_run(&subject->real, &subject->test_case, sr_subject_name(subject),
                               &subject->timeline, &subject->trouble);
}

static void set_case_on(struct sr_subject *subject, const struct sr_case *test_case, bool real) {
    if (test_case != &subject->test_case)
        sr_case_copy(&subject->test_case, test_case);
    subject->given_steps = subject->test_case.steps.count;
    subject->making = SR_MADE;
    if (subject->fixed)
        drop_program(&subject->test_case);
    else if (real && subject->setup->maker != NULL)
        subject->making = run_on_cpython(subject);
    else
        run_on_model(subject);
    sr_schedule_from_case(&subject->schedule, &subject->test_case, &subject->timeline);
}

void sr_subject_set_case(struct sr_subject *subject, const struct sr_case *test_case) {
    set_case_on(subject, test_case, test_case->real || subject->setup->is_profiler);
}

void sr_subject_set_real_case(struct sr_subject *subject, const struct sr_case *test_case) {
    set_case_on(subject, test_case, true);
}

bool sr_subject_check_made(const struct sr_subject *subject, struct sr_error *error) {
    const char *name = sr_subject_name(subject), *cause = subject->trouble.text;
    if (subject->making == SR_MADE)
        return true;
    if (strncmp(cause, name, strlen(name)) == 0)
        sr_fail(error, "%s", cause);
    else
        sr_fail(error, "%s: %s", name, cause);
    error->code = subject->trouble.code;
    return false;
}

struct sr_run_options sr_subject_run_options(const struct sr_subject *subject) {
    const struct sr_setup *setup = subject->setup;
    return (struct sr_run_options){.adapter = setup->adapter,
                                   .strict = setup->strict,
                                   .spares_injected = !setup->judges_faults,
                                   .with_details = sr_subject_is_slow(subject),
                                   .wanted_error = setup->wanted_error};
}

bool sr_subject_ran_whole(const struct sr_subject *subject, const struct sr_case *given,
                          struct sr_error *error) {
    for (size_t i = 0; i < given->steps.count; i++) {
        const struct sr_step *step = &given->steps.items[i];
        const char *reason = sr_model_skip_reason(subject->model, i);
        if (reason != NULL)
            return sr_fail_at(error, sr_text_string(&subject->path), step->line,
                              "'%s' cannot run on %s: %s", sr_ops[step->op].name,
                              sr_layout_series(given->layout).text, reason);
    }
    return true;
}

void sr_subject_set_schedule(struct sr_subject *subject, const struct sr_schedule *schedule) {
    struct sr_case variant = {0};
    sr_case_with_schedule(&variant, &subject->test_case, &subject->timeline, schedule);
    sr_subject_set_case(subject, &variant);
    sr_case_release(&variant);
}

void sr_subject_decode(const struct sr_subject *subject, struct sr_slice input,
                       const struct sr_fuzz_target *target, struct sr_case *test_case) {
    const struct sr_setup *setup = subject->setup;
    sr_case_decode(test_case, input, target);
    if (subject->fixed)
        drop_program(test_case);
    else if (setup->python != NULL)
        test_case->layout = setup->python;
    else
        test_case->layout = sr_setup_build(setup, test_case->layout);
}

bool sr_subject_set_input(struct sr_subject *subject, struct sr_slice input,
                          const struct sr_fuzz_target *target) {
    sr_subject_decode(subject, input, target, &subject->test_case);
    if (subject->test_case.steps.count > SR_FUZZ_STEPS)
        return false;
    sr_subject_set_case(subject, &subject->test_case);
    return true;
}

void sr_subject_fix_timeline(struct sr_subject *subject, const struct sr_timeline *timeline) {
    subject->timeline = *timeline;
    subject->timeline.step_starts.count = 0;
    subject->fixed = subject->borrows_timeline = true;
}

void sr_subject_borrow(struct sr_subject *copy, const struct sr_subject *original) {
    copy->setup = original->setup;
    if (original->fixed)
        sr_subject_fix_timeline(copy, &original->timeline);
    sr_real_program_borrow(&copy->real, &original->real);
    sr_subject_set_case(copy, &original->test_case);
    sr_text_printf(&copy->path, "%s", sr_text_string(&original->path));
    copy->file = (struct sr_case_origin){original->file.kind, .checksum = original->file.checksum};
    sr_text_printf(&copy->file.path, "%s", sr_text_string(&original->file.path));
}

void sr_subject_write(const struct sr_subject *subject, const char *comment, const char *folder,
                      struct sr_text *text) {
    struct sr_case_origin origin = {subject->file.kind, .checksum = subject->file.checksum};
    if (origin.kind != SR_ORIGIN_BUILTIN)
        sr_path_from(folder, subject->file.path.bytes, &origin.path);
    sr_case_write(text, &subject->test_case, &origin, comment);
    sr_case_origin_release(&origin);
}

void sr_subject_release(struct sr_subject *subject) {
    sr_case_release(&subject->test_case);
    if (!subject->borrows_timeline)
        sr_timeline_release(&subject->timeline);
    if (subject->process != NULL)
        subject->free_process(subject->process);
    sr_timeline_release(&subject->modelled);
    sr_real_program_release(&subject->real);
    SR_RELEASE(subject->schedule.cues);
    sr_text_release(&subject->path);
    sr_case_origin_release(&subject->file);
    sr_model_free(subject->model);
    *subject = (struct sr_subject){.setup = subject->setup};
}
