#include "cpython/model/model.h"

#include "cpython/model/action_log.h"
#include "cpython/model/async.h"
#include "cpython/model/code.h"
#include "cpython/model/control.h"
#include "cpython/model/corruption.h"
#include "cpython/model/greenlets.h"
#include "cpython/model/heap.h"
#include "cpython/model/statics.h"
#include "cpython/model/tasks.h"
#include "cpython/model/threads.h"

enum {
    /* More than any one step maps, but for the repeated ones, which check for themselves. */
    ROOM_FOR_A_STEP = 16 << 20,
    /* For the limit, this many bytes of long stores weigh as much as one event. */
    BYTES_PER_EVENT = 64,
};

/* Schedule steps have no entry: they do nothing to the target. */
static const char *(*const handlers[SR_OP_COUNT])(struct sr_model *, const struct sr_step *) = {
    [SR_OP_CALL] = sr_step_call,
    [SR_OP_RETURN] = sr_step_return,
    [SR_OP_STEP] = sr_step_step,
    [SR_OP_RAISE] = sr_step_raise,
    [SR_OP_MISCALL] = sr_step_miscall,
    [SR_OP_CODE] = sr_step_code,
    [SR_OP_FREE] = sr_step_free,
    [SR_OP_CREATE] = sr_step_create,
    [SR_OP_RESUME] = sr_step_resume,
    [SR_OP_YIELD] = sr_step_yield,
    [SR_OP_THROW] = sr_step_throw,
    [SR_OP_CLOSE] = sr_step_close,
    [SR_OP_THREAD] = sr_step_thread,
    [SR_OP_EXIT] = sr_step_exit,
    [SR_OP_END_INTERPRETER] = sr_step_end_interpreter,
    [SR_OP_POKE] = sr_step_poke,
    [SR_OP_SMASH] = sr_step_smash,
    [SR_OP_LOOP] = sr_step_loop,
    [SR_OP_TASK] = sr_step_task,
    [SR_OP_RUN] = sr_step_run,
    [SR_OP_AWAIT] = sr_step_await,
    [SR_OP_SUSPEND] = sr_step_suspend,
    [SR_OP_GREENLET] = sr_step_greenlet,
    [SR_OP_TRIM] = sr_step_trim,
};

struct sr_model *sr_model_new(const struct sr_model_options *options) {
    struct sr_model *model = sr_alloc(sizeof *model);
    model->options = *options;
    model->async = sr_async_new();
    if (options->base == 0)
        model->options.base = SR_MODEL_BASE;
    if (options->max_events == 0)
        model->options.max_events = SR_MODEL_MAX_EVENTS;
    return model;
}

void sr_model_free(struct sr_model *model) {
    if (model == NULL)
        return;
    for (size_t i = 0; i < SR_CASE_THREADS; i++)
        sr_thread_release(&model->threads[i]);
    sr_async_free(model->async);
    for (size_t i = 0; i < SR_CODES; i++)
        SR_RELEASE(model->codes[i].copies);
    sr_model_heap_release(&model->heap);
    SR_RELEASE(model->skip_reasons);
    sr_text_release(&model->image);
    sr_text_release(&model->text);
    free(model);
}

static void forget_last_run(struct sr_model *model) {
    for (size_t i = 0; i < SR_CODES; i++)
        model->codes[i] = (struct sr_model_code){.copies = model->codes[i].copies};
    model->trampoline = model->init_shim = (struct sr_model_code){0};
    for (size_t i = 0; i < SR_GENERATORS; i++)
        model->generators[i].exists = false;
    for (size_t i = 0; i < SR_CASE_INTERPRETERS; i++)
        model->interpreters[i].exists = false;
    model->newest_interpreter = NULL;
    model->thread = NULL;
    for (size_t i = 0; i < model->thread_slots_used; i++) {
        SR_SHED(model->threads[i].levels);
        SR_SHED(model->threads[i].chunks);
        SR_SHED(model->threads[i].c_slots);
    }
    model->thread_slots_used = 0;
    model->next_interpreter_id = 0;
    model->next_tid = SR_MODEL_FIRST_TID;
    model->next_activation = 1;
    sr_model_heap_reset(model);
    if (model->options.actions != NULL)
        model->options.actions->count = 0;
}

static const char *run_step(struct sr_model *model, const struct sr_step *step) {
    const struct sr_timeline *timeline = model->timeline;
    if (handlers[step->op] == NULL)
        return NULL;
    if (SR_MAX(timeline->events.count, timeline->truth.frames.count) +
                timeline->bytes.length / BYTES_PER_EVENT >
            model->options.max_events ||
        sr_model_heap_room(model) < ROOM_FOR_A_STEP)
        return "the program has passed the model's limit on stores or memory";
    return handlers[step->op](model, step);
}

/* A step that an earlier pass skipped stays skipped. */
static void run_pass(struct sr_model *model, const struct sr_case *test_case,
                     struct sr_timeline *timeline) {
    sr_timeline_clear(timeline, test_case->layout);
    model->timeline = timeline;
    model->layout = &timeline->layout;
    model->traits = sr_layout_traits(model->layout);
    forget_last_run(model);

    struct sr_step main_thread = sr_step_of(SR_OP_THREAD);
    sr_statics_make(model, sr_async_reset(model));
    sr_async_make_roots(model);
    sr_step_thread(model, &main_thread);
    timeline->start = sr_timeline_end(timeline);

    for (size_t i = 0; i < test_case->steps.count; i++) {
        *SR_PUSH(timeline->step_starts) = sr_timeline_end(timeline);
        model->step = (uint32_t)i;
        if (model->skip_reasons.items[i] == NULL)
            model->skip_reasons.items[i] = run_step(model, &test_case->steps.items[i]);
    }
    model->step = (uint32_t)test_case->steps.count;
    sr_note_action(model, SR_DO_STOP, 0, 0);
}

void sr_model_run(struct sr_model *model, const struct sr_case *test_case,
                  struct sr_timeline *timeline) {
    model->skip_reasons.count = 0;
    for (size_t i = 0; i < test_case->steps.count; i++)
        *SR_PUSH(model->skip_reasons) = NULL;
    sr_async_choose(model, test_case);
    /* A skipped step must leave no trace, not even the tables that were made in advance for it. */
    do
        run_pass(model, test_case, timeline);
    while (sr_async_choose(model, test_case));
}

const char *sr_model_skip_reason(const struct sr_model *model, size_t step) {
    return step < model->skip_reasons.count ? model->skip_reasons.items[step] : NULL;
}
