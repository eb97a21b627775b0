#include "cpython/program/real.h"

#include "cpython/program/marks.h"
#include "cpython/program/pokes.h"
#include "engine/timeline/edit.h"

static enum sr_real_result record_if_new(const struct sr_real_pythons *pythons,
                                         struct sr_real_run *run, struct sr_error *error) {
    const struct sr_python *python =
        sr_real_pythons_choose(pythons, &run->program.modelled.layout, error);
    if (python == NULL)
        return SR_REAL_REFUSED;
    struct sr_text text = {0};
    enum sr_real_result result = SR_REAL_RAN;
    sr_program_write_for_recorder(&run->program, &text);
    run->reuses_recording =
        python == run->python && sr_slice_equal(sr_text_slice(&text), sr_text_slice(&run->text));
    if (!run->reuses_recording)
        result = sr_real_pythons_record(pythons, python, run->program.outline.needs,
                                        sr_text_slice(&text), &run->shared, error);
    sr_text_release(&run->text);
    run->text = text;
    run->python = result == SR_REAL_RAN ? python : NULL;
    return result;
}

static void list_step_starts(struct sr_real_run *run, size_t steps) {
    struct sr_timeline *timeline = &run->recording.timeline;
    const struct sr_real_mark *mark = run->marks.items;
    run->step_starts.count = 0;
    for (size_t step = 0; step < steps; step++) {
        while (run->program.actions.items[mark->action].step < step)
            mark++;
        *SR_PUSH(run->step_starts) = mark->instant;
    }
    timeline->step_starts.items = run->step_starts.items;
    timeline->step_starts.count = steps;
    timeline->start = run->marks.items[0].instant;
}

static unsigned line_of_action(const struct sr_case *test_case, const struct sr_action *action) {
    return action->step < test_case->steps.count ? test_case->steps.items[action->step].line : 0;
}

enum sr_real_result sr_real_run(const struct sr_real_pythons *pythons,
                                const struct sr_case *test_case, const char *source,
                                struct sr_real_run *run, struct sr_error *error) {
    run->reuses_recording = false;
    if (!sr_program_plan(&run->program, test_case, source, error))
        return SR_REAL_REFUSED;
    enum sr_real_result result = record_if_new(pythons, run, error);
    if (result != SR_REAL_RAN)
        return result;
    sr_shared_recording_view(&run->shared, &run->recording);
    const struct sr_action *missing = sr_find_marks(run);
    if (missing != NULL) {
        sr_fail_at(error, source, line_of_action(test_case, missing),
                   "this step was not found in the recording of the case's program");
        return SR_REAL_FAILED;
    }
    sr_timeline_truncate(&run->recording.timeline, SR_LAST(run->marks).instant);
    missing = sr_apply_pokes(run);
    if (missing != NULL) {
        sr_fail_at(error, source, line_of_action(test_case, missing),
                   "no object of that kind is known on real CPython");
        return SR_REAL_REFUSED;
    }
    list_step_starts(run, test_case->steps.count);
    run->recording.timeline.recording = &run->recording;
    return SR_REAL_RAN;
}

void sr_real_run_release(struct sr_real_run *run) {
    sr_program_release(&run->program);
    sr_shared_recording_release(&run->shared);
    sr_text_release(&run->text);
    SR_RELEASE(run->marks);
    SR_RELEASE(run->events);
    SR_RELEASE(run->step_starts);
    run->python = NULL;
}

/* The stores that publish, link or mark something. Others may come in any order, or many times. */
static bool is_ordered_store(const struct sr_event *event) {
    switch (event->field) {
    case SR_THREAD_CURRENT_FRAME:
    case SR_CFRAME_CURRENT_FRAME:
    case SR_THREAD_CFRAME:
    case SR_THREAD_TOP:
    case SR_THREAD_CHUNK:
    case SR_THREAD_NEXT:
    case SR_INTERPRETER_THREADS:
    case SR_RUNTIME_INTERPRETERS:
    case SR_FRAME_PREVIOUS:
    case SR_GENERATOR_STATE:
        return true;
    default:
        return false;
    }
}

sr_instant sr_real_instant(const struct sr_real_run *run, sr_instant modelled) {
    const struct sr_action *actions = run->program.actions.items;
    const struct sr_event *real = run->recording.timeline.events.items;
    const struct sr_real_mark *mark = run->marks.items, *last = &SR_LAST(run->marks);
    while (mark < last && actions[mark[1].action].instant <= modelled)
        mark++;
    sr_instant found = mark->instant;
    for (sr_instant now = actions[mark->action].instant; mark < last && now < modelled; now++) {
        const struct sr_event *event = &run->program.modelled.events.items[now];
        for (sr_instant at = found; is_ordered_store(event) && at < mark[1].instant; at++) {
            if (real[at].field == event->field) {
                found = at + 1;
                break;
            }
        }
    }
    return found;
}
