#include "cpython/model/loop.h"

#include "cpython/model/action_log.h"
#include "cpython/model/calls.h"
#include "cpython/model/code.h"
#include "cpython/model/heap.h"

static struct sr_model_code *need_function(struct sr_model *model, enum sr_loop_function function) {
    static const char *const places[][2] = {
        [SR_RUN_FOREVER] = {"BaseEventLoop.run_forever", "asyncio/base_events.py"},
        [SR_RUNNER_RUN] = {"Runner.run", "asyncio/runners.py"},
        [SR_RUN_ONCE] = {"BaseEventLoop._run_once", "asyncio/base_events.py"},
        [SR_HANDLE_RUN] = {"Handle._run", "asyncio/events.py"},
    };
    struct sr_model_code *code = &model->async->loops[function];
    if (!code->exists) {
        sr_code_make_library(model, code, places[function][0], places[function][1]);
        model->timeline->truth.codes.items[code->truth].loop = function <= SR_RUNNER_RUN;
    }
    return code;
}

static bool is_on_top(const struct sr_model *model, enum sr_loop_function function) {
    return sr_level(model, 0)->kind == SR_LEVEL_FUNCTION &&
           sr_level(model, 0)->frame.code == &model->async->loops[function];
}

static bool runs_loop(const struct sr_model *model) {
    for (size_t depth = 0; depth < model->thread->levels.count; depth++) {
        const struct sr_level *level = sr_level(model, depth);
        if (level->kind == SR_LEVEL_FUNCTION && level->frame.code->slot == SR_LOOP_CODE)
            return true;
    }
    return false;
}

static const char *start_loop(struct sr_model *model, enum sr_loop_kind kind, bool all_frames) {
    uint64_t *own_object = &model->async->own_loops[model->thread - model->threads];
    if (model->async->has_greenlets && model->thread == &model->threads[0])
        return "thread 1 switches greenlets in this case, so it cannot run an event loop";
    all_frames |= model->options.all_loop_frames;
    struct sr_model_code *code = need_function(model, (enum sr_loop_function)kind);
    sr_note_action(model, SR_DO_LOOP, kind, 0);
    if (all_frames && *own_object == 0)
        *own_object =
            sr_model_make_object(model, SR_TYPE_DICT, sr_at(model, SR_OBJECT_SIZE), 0, NULL, 0)
                .address;
    sr_call(model, code, SR_CALL_INLINE);
    sr_put(model, model->thread->block.address, SR_THREAD_RUNNING_LOOP, sr_loop_object(model));
    if (all_frames && kind == SR_LOOP_ASYNCIO) {
        sr_level(model, 0)->frame.passive = true;
        sr_call(model, need_function(model, SR_RUN_ONCE), SR_CALL_INLINE);
    }
    return NULL;
}

bool sr_loop_can_run_handle(const struct sr_model *model) {
    return model->async->own_loops[model->thread - model->threads] == 0 ||
           is_on_top(model, SR_RUN_ONCE) || is_on_top(model, SR_RUNNER_RUN) ||
           is_on_top(model, SR_RUN_FOREVER) || !runs_loop(model);
}

const char *sr_loop_need(struct sr_model *model, bool for_handle) {
    if (for_handle && !sr_loop_can_run_handle(model))
        return SR_LOOP_IS_BUSY;
    return runs_loop(model) ? NULL : start_loop(model, SR_LOOP_ASYNCIO, false);
}

void sr_loop_enter_handle(struct sr_model *model) {
    if (is_on_top(model, SR_RUN_ONCE))
        sr_call(model, need_function(model, SR_HANDLE_RUN), SR_CALL_INLINE);
}

void sr_loop_leave_handle(struct sr_model *model) {
    if (is_on_top(model, SR_HANDLE_RUN))
        sr_call_return(model, 0, NULL);
}

void sr_loop_end(struct sr_model *model) {
    sr_put(model, model->thread->block.address, SR_THREAD_RUNNING_LOOP, 0);
    sr_call_return(model, 0, NULL);
}

const char *sr_step_loop(struct sr_model *model, const struct sr_step *step) {
    if (runs_loop(model))
        return "this thread already runs an event loop";
    return start_loop(model, (enum sr_loop_kind)step->operands[SR_LOOP_KIND],
                      step->operands[SR_LOOP_FRAMES] == SR_LOOP_ALL_FRAMES);
}
