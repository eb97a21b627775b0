#include "cpython/model/control.h"

#include "cpython/model/action_log.h"
#include "cpython/model/budget.h"
#include "cpython/model/calls.h"
#include "cpython/model/code.h"
#include "cpython/model/entry.h"
#include "cpython/model/frames.h"
#include "cpython/model/generators.h"
#include "cpython/model/heap.h"
#include "cpython/model/loop.h"
#include "cpython/model/operation.h"
#include "cpython/model/running_task.h"

static const char no_frame[] = "no Python frame is running on this thread";

/* How the level that has just left went, which decides what a throw() below it does. */
enum departure { FUNCTION_RETURNED, GENERATOR_YIELDED, GENERATOR_FINISHED };

/* Goes down through the levels that run no Python of their own. */
static void leave_levels_without_python(struct sr_model *model, enum departure departure) {
    for (;;) {
        struct sr_level top = *sr_level(model, 0);
        if (top.kind == SR_LEVEL_ENTRY) {
            sr_operation_begin(model);
            sr_entry_leave(model);
            sr_operation_end(model);
        } else if (top.kind == SR_LEVEL_SHIM) {
            sr_call_return(model, 0, NULL);
        } else if (top.frame.passive) {
            sr_loop_end(model);
        } else if (top.kind == SR_LEVEL_DYING) {
            sr_call_end_frame(model);
        } else if (top.kind == SR_LEVEL_LINKED || top.kind == SR_LEVEL_MARKED) {
            sr_generator_unlink_after_throw(model, departure == FUNCTION_RETURNED,
                                            departure == GENERATOR_FINISHED);
            if (departure == GENERATOR_FINISHED) {
                sr_generator_resume(model, top.generator, SR_RESUME_FROM_C);
                return;
            }
            departure = GENERATOR_YIELDED;
        } else if (top.kind == SR_LEVEL_GENERATOR && top.generator->delegate != NULL) {
            sr_generator_yield(model);
            departure = GENERATOR_YIELDED;
        } else {
            return;
        }
    }
}

static void leave_top_frame(struct sr_model *model, uint64_t frame_object) {
    bool generator = sr_level(model, 0)->kind == SR_LEVEL_GENERATOR;
    bool ends_task = generator && sr_level(model, 0)->generator->held_by_task;
    if (ends_task)
        sr_task_finishing(model);
    if (generator)
        sr_generator_finish(model, frame_object);
    else
        sr_call_return(model, frame_object, NULL);
    leave_levels_without_python(model, generator ? GENERATOR_FINISHED : FUNCTION_RETURNED);
    if (ends_task)
        sr_task_finished(model);
}

void sr_control_yield(struct sr_model *model) {
    sr_generator_yield(model);
    leave_levels_without_python(model, GENERATOR_YIELDED);
}

static void return_from_top_frame(struct sr_model *model) {
    sr_note_action(model, SR_DO_RETURN, 0, 0);
    leave_top_frame(model, 0);
}

void sr_control_unwind_thread(struct sr_model *model) {
    while (sr_level_is_running(model))
        return_from_top_frame(model);
}

/* A task keeps an exception, a finalizer's is only printed, and a throw method's goes elsewhere. */
static bool passes_exception_on(const struct sr_model *model) {
    const struct sr_level *top = sr_level(model, 0), *below = top - 1;
    while (below->kind == SR_LEVEL_ENTRY || below->kind == SR_LEVEL_SHIM || below->frame.passive)
        below--;
    if (top->kind == SR_LEVEL_GENERATOR)
        return !top->generator->held_by_task && below->kind != SR_LEVEL_BASE;
    return below->kind == SR_LEVEL_FUNCTION || below->kind == SR_LEVEL_GENERATOR;
}

static size_t slot_of_generator(const struct sr_model *model,
                                const struct sr_model_generator *generator) {
    return SR_FUNCTIONS + (size_t)(generator - model->generators);
}

void sr_control_call_for_many(struct sr_model *model, const uint64_t *operands) {
    struct sr_step call = sr_step_of(SR_OP_CALL);
    call.operands[SR_CALL_FUNCTION] = operands[SR_MANY_FUNCTION];
    call.operands[SR_CALL_TIMES] = 1 + operands[SR_MANY_DEPTH];
    call.operands[SR_CALL_CODE] = operands[SR_MANY_CODE];
    sr_step_call(model, &call);
}

const char *sr_step_call(struct sr_model *model, const struct sr_step *step) {
    /* A call may need a shim and a slot on the C stack. */
    enum { MOST_EVENTS = 40, MOST_EXTRA_BYTES = 1024 };
    size_t slot = step->operands[SR_CALL_FUNCTION];
    uint64_t times = step->operands[SR_CALL_TIMES];
    bool renews = step->operands[SR_CALL_CODE] == SR_USE_NEW;
    if (!sr_can_afford(model, times, MOST_EVENTS, model->codes[slot], MOST_EXTRA_BYTES))
        return "these calls would pass the model's limit on stores or memory";
    for (uint64_t i = 0; i < times && !(renews && sr_model_is_full(model)); i++) {
        struct sr_model_code *code = (renews ? sr_code_need_new : sr_code_need)(model, slot);
        sr_note_action(model, SR_DO_CALL, slot, step->operands[SR_CALL_VIA]);
        sr_call(model, code, (enum sr_call_via)step->operands[SR_CALL_VIA]);
    }
    return NULL;
}

const char *sr_step_miscall(struct sr_model *model, const struct sr_step *step) {
    struct sr_model_code *code = sr_code_need(model, step->operands[SR_MISCALL_FUNCTION]);
    sr_note_action(model, SR_DO_MISCALL, step->operands[SR_MISCALL_FUNCTION], 0);
    sr_call_fail(model, code);
    return NULL;
}

const char *sr_step_return(struct sr_model *model, const struct sr_step *step) {
    uint64_t finalizer = step->operands[SR_RETURN_FINALIZER];
    if (!sr_level_is_running(model))
        return no_frame;
    for (uint64_t left = step->operands[SR_RETURN_TIMES]; left > 0 && sr_level_is_running(model);
         left--) {
        if (left > 1 || finalizer == 0 || sr_level(model, 0)->kind != SR_LEVEL_FUNCTION) {
            return_from_top_frame(model);
            continue;
        }
        struct sr_model_code *code = sr_code_need(model, finalizer - 1);
        sr_note_action(model, SR_DO_RETURN, finalizer, 0);
        sr_call_return(model, 0, code);
    }
    return NULL;
}

const char *sr_step_raise(struct sr_model *model, const struct sr_step *step) {
    SR_ARRAY(struct sr_block) traceback = {0};
    if (!sr_level_is_running(model))
        return no_frame;
    while (traceback.count < step->operands[SR_RAISE_FRAMES] && sr_level_is_running(model) &&
           sr_model_heap_room(model) > SR_MODEL_SPAN / 64) {
        sr_note_action(model, SR_DO_RAISE, passes_exception_on(model), 0);
        sr_operation_begin(model);
        struct sr_block frame_object = sr_frame_make_object(model, &sr_level(model, 0)->frame);
        sr_operation_end(model);
        *SR_PUSH(traceback) = frame_object;
        leave_top_frame(model, frame_object.address);
    }
    for (; traceback.count > 0; traceback.count--)
        sr_model_deallocate(model, &SR_LAST(traceback));
    SR_RELEASE(traceback);
    return NULL;
}

const char *sr_step_step(struct sr_model *model, const struct sr_step *step) {
    if (!sr_level_is_running(model))
        return no_frame;
    sr_note_action(model, SR_DO_STEP, step->operands[SR_STEP_LINES], 0);
    struct sr_model_frame *frame = &sr_level(model, 0)->frame;
    frame->statement =
        (uint32_t)((frame->statement + step->operands[SR_STEP_LINES]) % frame->code->statements);
    sr_operation_begin(model);
    sr_frame_go_to(model, SR_AT_START);
    sr_operation_end(model);
    return NULL;
}

const char *sr_step_create(struct sr_model *model, const struct sr_step *step) {
    size_t slot = step->operands[SR_CREATE_GENERATOR];
    if (model->generators[slot].exists)
        return "this generator already exists";
    if (!sr_level_is_running(model))
        return no_frame;
    struct sr_model_code *code = sr_code_need(model, SR_FUNCTIONS + slot);
    sr_note_action(model, SR_DO_CREATE, SR_FUNCTIONS + slot, 0);
    sr_generator_create(model, &model->generators[slot], code);
    return NULL;
}

static const char *why_unavailable(const struct sr_model_generator *generator) {
    if (!generator->exists)
        return "there is no such generator";
    if (generator->state == SR_GEN_EXECUTING)
        return "this generator is already running";
    return generator->delegator != NULL ? "another generator delegates to this one" : NULL;
}

static bool is_in_plain_generator(const struct sr_model *model) {
    return sr_level(model, 0)->kind == SR_LEVEL_GENERATOR &&
           !sr_level(model, 0)->frame.code->awaits;
}

const char *sr_step_resume(struct sr_model *model, const struct sr_step *step) {
    struct sr_model_generator *generator = &model->generators[step->operands[SR_RESUME_GENERATOR]];
    enum sr_resume_via via = (enum sr_resume_via)step->operands[SR_RESUME_VIA];
    if (via == SR_RESUME_DELEGATE && !is_in_plain_generator(model))
        return "only a running generator can delegate";
    const char *obstacle =
        generator->exists ? why_unavailable(generator) : sr_step_create(model, step);
    if (obstacle != NULL)
        return obstacle;
    sr_note_action(model, SR_DO_RESUME, slot_of_generator(model, generator), via);
    sr_generator_resume(model, generator, via);
    return NULL;
}

const char *sr_step_yield(struct sr_model *model, const struct sr_step *step) {
    (void)step;
    if (!is_in_plain_generator(model))
        return "the running frame is not a generator";
    sr_note_action(model, SR_DO_YIELD, 0, 0);
    sr_control_yield(model);
    return NULL;
}

/* The method's code is made on the way, when no frame runs that could do it. */
static void note_throw(struct sr_model *model, const struct sr_model_generator *generator,
                       uint64_t method) {
    const struct sr_model_generator *last = generator;
    while (last->delegate != NULL)
        last = last->delegate;
    if (method != 0 && !model->codes[method - 1]->exists)
        sr_note_action(model, SR_DO_DEFINE, method - 1, false);
    sr_note_action(model, SR_DO_THROW, slot_of_generator(model, generator),
                   slot_of_generator(model, last));
}

const char *sr_step_throw(struct sr_model *model, const struct sr_step *step) {
    struct sr_model_generator *generator = &model->generators[step->operands[SR_THROW_GENERATOR]];
    uint64_t method = step->operands[SR_THROW_METHOD];
    const char *obstacle = sr_level_is_running(model) ? why_unavailable(generator) : no_frame;
    if (obstacle != NULL)
        return obstacle;
    if (method != 0 && generator->state == SR_GEN_CREATED)
        return "a generator that has not started cannot be delegating";
    note_throw(model, generator, method);
    for (; generator->delegate != NULL; generator = generator->delegate)
        sr_generator_link_for_throw(model, generator);
    if (method == 0) {
        sr_generator_resume(model, generator, SR_RESUME_FROM_C);
    } else {
        sr_generator_link_for_throw(model, generator);
        sr_call(model, sr_code_need(model, method - 1), SR_CALL_FROM_C);
    }
    return NULL;
}

/* A generator is run to raise GeneratorExit in it. Newer versions just clear one that has not
 * started (from 3.12), or that waits at a plain yield (from 3.13). */
static void close_one(struct sr_model *model, struct sr_model_generator *generator) {
    bool delegated = generator->state == SR_GEN_EXECUTING;
    if (!delegated &&
        (generator->state == SR_GEN_CREATED ? model->traits->close_clears_unstarted
                                            : model->traits->close_clears_suspended)) {
        sr_generator_discard(model, generator);
        return;
    }
    if (delegated && !model->traits->generator_state_is_lock)
        sr_generator_set_state(model, generator, SR_GEN_DELEGATING);
    sr_generator_resume(model, generator, SR_RESUME_FROM_C);
    leave_top_frame(model, 0);
}

const char *sr_step_close(struct sr_model *model, const struct sr_step *step) {
    struct sr_model_generator *generator = &model->generators[step->operands[SR_CLOSE_GENERATOR]];
    const char *obstacle = why_unavailable(generator);
    if (obstacle != NULL)
        return obstacle;
    sr_note_action(model, SR_DO_CLOSE, slot_of_generator(model, generator), 0);
    /* The delegators count as executing, and are not linked, while the inner ones close. */
    for (; generator->delegate != NULL; generator = generator->delegate)
        sr_generator_set_state(model, generator, SR_GEN_EXECUTING);
    while (generator != NULL) {
        struct sr_model_generator *delegator = generator->delegator;
        close_one(model, generator);
        generator = delegator;
    }
    return NULL;
}
