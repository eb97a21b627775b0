#include "cpython/model/tasks.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "cpython/model/action_log.h"
#include "cpython/model/budget.h"
#include "cpython/model/code.h"
#include "cpython/model/control.h"
#include "cpython/model/frames.h"
#include "cpython/model/generators.h"
#include "cpython/model/heap.h"
#include "cpython/model/loop.h"
#include "cpython/model/running_task.h"
#include "cpython/model/strings.h"
#include "cpython/model/task_links.h"
#include "cpython/model/task_registry.h"
#include "cpython/model/task_truth.h"

enum {
    DIGIT_BITS = 30,
    /* What one task or coroutine can cost, for a step that repeats. */
    MOST_EVENTS = 120,
    MOST_EXTRA_BYTES = 2048,
    ASYNC_GENERATOR_SLOT = SR_CODES - 1,
};

/* A number that takes a second digit, as a counter does after a billion tasks. */
#define HUGE_NUMBER (UINT64_C(1) << DIGIT_BITS)

static const char no_coroutine[] = "the running frame is not a task's coroutine";
static const char too_many[] = "this would pass the model's limit on stores, memory or coroutines";

static struct sr_model_task *task_in_slot(struct sr_model *model, size_t slot) {
    struct sr_model_async *async = model->async;
    for (; async->task_slots_used <= slot; async->task_slots_used++)
        async->tasks[async->task_slots_used] = (struct sr_model_task){0};
    return &async->tasks[slot];
}

static bool can_afford(struct sr_model *model, size_t code_slot, uint64_t times, uint64_t padding) {
    return model->async->coroutines_used + times <= SR_CASE_COROUTINES &&
           sr_can_afford(model, times, MOST_EVENTS, model->codes[code_slot],
                         MOST_EXTRA_BYTES + 2 * sizeof(uint32_t) * padding);
}

static struct sr_model_generator *make_coroutine(struct sr_model *model, size_t code_slot) {
    struct sr_model_generator *coroutine =
        &model->async->coroutines[model->async->coroutines_used++];
    sr_generator_create(model, coroutine, sr_code_need(model, code_slot));
    return coroutine;
}

static struct sr_block make_int(struct sr_model *model, uint64_t number) {
    uint32_t digits[] = {(uint32_t)(number % HUGE_NUMBER), (uint32_t)(number / HUGE_NUMBER)};
    struct sr_block block = sr_model_allocate(
        model, SR_KIND_INT, sr_at(model, SR_INT_DIGITS) + sizeof digits, SR_NO_INDEX);
    sr_image_start_object(model, block.size, SR_TYPE_INT);
    sr_image_set(model, SR_INT_TAG, (digits[1] == 0 ? 1U : 2U) << 3);
    sr_image_put(model, block.address);
    sr_put_bytes(model, block.address + sr_at(model, SR_INT_DIGITS), digits, sizeof digits);
    return block;
}

uint32_t sr_model_task_character(const uint64_t *operands) {
    uint64_t character = operands[SR_NEW_TASK_CHARACTER];
    return character < 0x80 || sr_is_surrogate(character) ? 0 : (uint32_t)character;
}

/* From 3.12 a task that was given no name holds only its number. The text is in model->text. */
static struct sr_block make_name(struct sr_model *model, const uint64_t *operands) {
    uint64_t style = operands[SR_NEW_TASK_NAME];
    uint64_t number = ++model->async->tasks_made + (style == SR_NAME_HUGE ? HUGE_NUMBER : 0);
    sr_text_clear(&model->text);
    sr_text_printf(&model->text, style == SR_NAME_TEXT ? "job-%" PRIu64 : "Task-%" PRIu64, number);
    if (style == SR_NAME_TEXT && sr_model_task_character(operands) != 0)
        sr_text_append_code_point(&model->text, sr_model_task_character(operands));
    for (uint64_t i = 0; style == SR_NAME_TEXT && i < operands[SR_NEW_TASK_PADDING]; i++)
        sr_text_append(&model->text, "_", 1);
    if (style != SR_NAME_TEXT && model->traits->numbered_tasks)
        return make_int(model, number);
    return sr_model_make_string(model, sr_text_slice(&model->text), SR_NO_INDEX,
                                (struct sr_string_form){0});
}

static void make_task(struct sr_model *model, struct sr_model_task *task,
                      const uint64_t *operands) {
    *task = (struct sr_model_task){SR_TASK_PARKED, .thread = model->thread};
    task->coroutine = make_coroutine(model, SR_FIRST_COROUTINE + operands[SR_NEW_TASK_COROUTINE]);
    task->coroutine->held_by_task = true;
    task->block = sr_model_allocate(model, SR_KIND_TASK, sr_at(model, SR_TASK_SIZE),
                                    task->coroutine->frame.code->truth);
    task->name = make_name(model, operands);
    sr_task_add_strand(model, task, sr_text_slice(&model->text));
    sr_image_start_object(model, task->block.size, SR_TYPE_TASK);
    sr_image_set(model, SR_TASK_LOOP, sr_loop_object(model));
    sr_image_set(model, SR_TASK_IS_TASK, 1);
    sr_image_set(model, SR_TASK_COROUTINE, task->coroutine->block.address);
    sr_image_set(model, SR_TASK_NAME, task->name.address);
    sr_image_put(model, task->block.address);
    task->is_starting = operands[SR_NEW_TASK_START] == SR_START_EAGER;
    task->joins_group = operands[SR_NEW_TASK_PARENT] == SR_PARENT_GROUP;
    if (task->is_starting)
        sr_put_running_task(model, task);
    sr_registry_add(model, task, task->is_starting);
    sr_task_end(model, task);
    if (task->is_starting)
        sr_task_enter(model, task);
    else if (task->joins_group)
        sr_link_to_group(model, task, *sr_running_task(model));
}

const char *sr_step_task(struct sr_model *model, const struct sr_step *step) {
    const uint64_t *operands = step->operands;
    size_t first = operands[SR_NEW_TASK] - 1;
    size_t end = SR_MIN(first + operands[SR_NEW_TASK_TIMES], (size_t)SR_CASE_TASKS);
    bool eager = operands[SR_NEW_TASK_START] == SR_START_EAGER;
    if (eager && (!model->traits->eager_tasks || end > first + 1))
        return "eager tasks start one at a time, from 3.12";
    if (operands[SR_NEW_TASK_PARENT] == SR_PARENT_GROUP && *sr_running_task(model) == NULL)
        return "only a running task can have a TaskGroup";
    if (!can_afford(model, SR_FIRST_COROUTINE + operands[SR_NEW_TASK_COROUTINE], end - first,
                    operands[SR_NEW_TASK_PADDING]))
        return too_many;
    for (size_t slot = first; slot < end; slot++)
        if (task_in_slot(model, slot)->phase != SR_TASK_ABSENT)
            return "this task already exists";
    bool needs_handle = eager && *sr_running_task(model) == NULL;
    const char *obstacle = sr_loop_need(model, needs_handle);
    if (obstacle != NULL)
        return obstacle;
    sr_code_need(model, SR_FIRST_COROUTINE + operands[SR_NEW_TASK_COROUTINE]);
    sr_note_action(model, SR_DO_TASK, first + 1, end - first);
    if (needs_handle)
        sr_loop_enter_handle(model);
    for (size_t slot = first; slot < end; slot++)
        make_task(model, task_in_slot(model, slot), operands);
    return NULL;
}

const char *sr_step_run(struct sr_model *model, const struct sr_step *step) {
    struct sr_model_task *task = task_in_slot(model, step->operands[SR_RUN_TASK] - 1);
    const char *obstacle = NULL;
    if (*sr_running_task(model) != NULL)
        return "a task is already running on this thread";
    if (!sr_loop_can_run_handle(model))
        return SR_LOOP_IS_BUSY;
    if (task->phase == SR_TASK_ABSENT) {
        struct sr_step make = sr_step_of(SR_OP_TASK);
        make.operands[SR_NEW_TASK] = step->operands[SR_RUN_TASK];
        obstacle = sr_step_task(model, &make);
    } else if (task->phase != SR_TASK_PARKED || task->thread != model->thread) {
        obstacle = "this task is not waiting on this thread";
    } else {
        obstacle = sr_loop_need(model, true);
    }
    if (obstacle == NULL) {
        sr_note_action(model, SR_DO_RUN, step->operands[SR_RUN_TASK],
                       sr_link_has_pending(model, task, false));
        sr_loop_enter_handle(model);
        sr_link_wake(model, task);
        sr_task_enter(model, task);
    }
    return obstacle;
}

static bool is_in_coroutine(const struct sr_model *model) {
    return sr_level(model, 0)->kind == SR_LEVEL_GENERATOR && sr_level(model, 0)->frame.code->awaits;
}

const char *sr_step_await(struct sr_model *model, const struct sr_step *step) {
    size_t slot = SR_FIRST_COROUTINE + step->operands[SR_AWAIT_COROUTINE];
    if (!is_in_coroutine(model))
        return no_coroutine;
    if (!can_afford(model, slot, step->operands[SR_AWAIT_TIMES], 0))
        return too_many;
    for (uint64_t i = 0; i < step->operands[SR_AWAIT_TIMES]; i++) {
        sr_code_need(model, slot);
        sr_note_action(model, SR_DO_AWAIT, slot, 0);
        struct sr_model_generator *inner = make_coroutine(model, slot);
        /* An async generator is driven through an asend object, which is C. */
        if (slot == ASYNC_GENERATOR_SLOT)
            inner->wrapper = sr_model_make_object(
                model, SR_TYPE_ASEND, 0, sr_at(model, SR_OBJECT_SIZE), &inner->block.address, 1);
        sr_generator_resume(model, inner, SR_RESUME_DELEGATE);
    }
    return NULL;
}

const char *sr_step_suspend(struct sr_model *model, const struct sr_step *step) {
    enum sr_suspend_on on = (enum sr_suspend_on)step->operands[SR_SUSPEND_ON];
    size_t first = step->operands[SR_SUSPEND_TASK] - 1;
    size_t count = on == SR_ON_FUTURE ? 0
                   : on == SR_ON_TASK
                       ? 1
                       : SR_MIN(step->operands[SR_SUSPEND_TIMES], SR_CASE_TASKS - first);
    if (!is_in_coroutine(model))
        return no_coroutine;
    for (size_t slot = first; slot < first + count; slot++) {
        const struct sr_model_task *child = task_in_slot(model, slot);
        if (child->phase != SR_TASK_PARKED || child->thread != model->thread ||
            child->parent != NULL)
            return "it can wait only for parked tasks of this thread that have no parent";
    }
    struct sr_model_task *task = *sr_running_task(model), *children = &model->async->tasks[first];
    sr_note_action(model, SR_DO_SUSPEND, first + 1, count);
    sr_generator_set_awaited(model, sr_link_prepare_wait(model, task, on, children, count));
    sr_control_yield(model);
    task->phase = SR_TASK_PARKED;
    sr_link_wait(model, task, on, children, count);
    /* Up to 3.13 an eager task is in no set on its way from one to the other, so nothing leads
     * to it. A recording's truth has no such task then, and its children have no parent. */
    bool changes_sets = task->is_starting && !sr_has(model, SR_TASK_NODE);
    if (!changes_sets)
        sr_link_end_wait(model, on, children, count);
    sr_task_leave(model, task);
    sr_registry_schedule(model, task);
    if (changes_sets)
        sr_link_end_wait(model, on, children, count);
    if (task->is_starting && task->joins_group)
        sr_link_to_group(model, task, task->outer);
    task->is_starting = false;
    sr_loop_leave_handle(model);
    return NULL;
}

bool sr_interpreter_holds_tasks(const struct sr_model *model,
                                const struct sr_model_interpreter *interpreter) {
    for (size_t i = 0; i < model->async->task_slots_used; i++) {
        const struct sr_model_task *task = &model->async->tasks[i];
        if (task->phase != SR_TASK_ABSENT &&
            model->timeline->truth.strands.items[task->strand].interpreter ==
                (int64_t)interpreter->id)
            return true;
    }
    return false;
}
