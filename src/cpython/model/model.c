#include "cpython/model/model.h"

#include "cpython/model/action_log.h"
#include "cpython/model/async.h"
#include "cpython/model/budget.h"
#include "cpython/model/code.h"
#include "cpython/model/control.h"
#include "cpython/model/corruption.h"
#include "cpython/model/greenlets.h"
#include "cpython/model/heap.h"
#include "cpython/model/loop.h"
#include "cpython/model/statics.h"
#include "cpython/model/tasks.h"
#include "cpython/model/threads.h"

static const char *step_process(struct sr_model *model, const struct sr_step *step);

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
    [SR_OP_PROCESS] = step_process,
    [SR_OP_THREADS] = sr_step_threads,
    [SR_OP_GREENLETS] = sr_step_greenlets,
    [SR_OP_CHURN] = sr_step_churn,
    [SR_OP_ARENA] = sr_step_arena,
};

struct sr_model *sr_model_new(const struct sr_model_options *options) {
    struct sr_model *model = sr_alloc(sizeof *model);
    model->options = *options;
    model->async = sr_async_new();
    if (options->max_events == 0)
        model->options.max_events = SR_MODEL_MAX_EVENTS;
    return model;
}

void sr_model_free(struct sr_model *model) {
    if (model == NULL)
        return;
    for (size_t i = 0; i < SR_MODEL_THREADS; i++)
        sr_thread_release(&model->threads[i]);
    sr_async_free(model->async);
    for (size_t i = 0; i < model->code_pool.count; i++) {
        sr_code_release(model->code_pool.items[i]);
        free(model->code_pool.items[i]);
    }
    sr_model_heap_release(&model->heap);
    SR_RELEASE(model->code_pool);
    SR_RELEASE(model->taken_indexes);
    SR_RELEASE(model->idle_pthreads);
    SR_RELEASE(model->skip_reasons);
    sr_text_release(&model->image);
    sr_text_release(&model->text);
    free(model);
}

static void forget_last_run(struct sr_model *model) {
    sr_codes_reset(model);
    sr_threads_reset(model);
    for (size_t i = 0; i < SR_GENERATORS; i++)
        model->generators[i].exists = false;
    model->next_activation = 1;
    sr_model_heap_reset(model);
    if (model->options.actions != NULL)
        model->options.actions->count = 0;
}

/* It acts before the process starts, so its handler has nothing left to do. */
static void choose_process(struct sr_model *model, const struct sr_case *test_case) {
    model->process = sr_step_of(SR_OP_PROCESS);
    model->process_step = 0;
    while (model->process_step < test_case->steps.count &&
           test_case->steps.items[model->process_step].op != SR_OP_PROCESS)
        model->process_step++;
    if (model->process_step < test_case->steps.count)
        model->process = test_case->steps.items[model->process_step];
}

static const char *step_process(struct sr_model *model, const struct sr_step *step) {
    (void)step;
    if (model->step != model->process_step)
        return "a case has only one process";
    sr_note_action(model, SR_DO_PROCESS, 0, 0);
    return NULL;
}

static const char *run_step(struct sr_model *model, const struct sr_step *step) {
    if (handlers[step->op] == NULL)
        return NULL;
    if (step->op != SR_OP_PROCESS && sr_model_is_full(model))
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
    model->met_limit = false;
    for (size_t i = 0; i < test_case->steps.count; i++)
        *SR_PUSH(model->skip_reasons) = NULL;
    choose_process(model, test_case);
    sr_async_choose(model, test_case);
    /* A skipped step must leave no trace, not even the tables that were made in advance for it. */
    do
        run_pass(model, test_case, timeline);
    while (sr_async_choose(model, test_case));
}

const char *sr_model_skip_reason(const struct sr_model *model, size_t step) {
    return step < model->skip_reasons.count ? model->skip_reasons.items[step] : NULL;
}

bool sr_model_met_limit(const struct sr_model *model) {
    return model->met_limit;
}
