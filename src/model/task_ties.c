#include "model/task_ties.h"

#include "model/generators.h"
#include "model/heap.h"
#include "model/task_registry.h"
#include "model/task_truth.h"

enum { FUTURE, ITERATOR, CELL, CLOSURE, FUNCTION };
enum { GROUP, GROUP_VALUES, METHOD };

/* TaskGroup.__init__ sets _entered, _exiting, _aborting, _loop and then _parent_task. */
enum { GROUP_ATTRIBUTES = 10, PARENT_ATTRIBUTE = 4, MANAGED_HEADER = 4 * SR_WORD };

static bool has_awaited_by(const struct sr_model *model) {
    return sr_has(model, SR_TASK_AWAITED_BY);
}

/* Up to 3.12 an instance points to its attributes from before its header. Then they are inline. */
static uint64_t make_group(struct sr_model *model, struct sr_model_task *child) {
    uint64_t words[1 + GROUP_ATTRIBUTES] = {0};
    uint64_t *attributes = words + 1;
    size_t header = sr_at(model, SR_OBJECT_SIZE);
    for (size_t i = 0; i < GROUP_ATTRIBUTES; i++)
        attributes[i] = i == PARENT_ATTRIBUTE ? child->parent->block.address : model->none;
    if (model->minor >= 13) {
        child->callback[GROUP] =
            sr_async_make_object(model, SR_TYPE_TASK_GROUP, 0, header, words, SR_COUNT_OF(words));
        return child->callback[GROUP].address;
    }
    child->callback[GROUP_VALUES] =
        sr_model_allocate(model, SR_KIND_OBJECT, sizeof words, SR_NO_INDEX);
    sr_put_bytes(model, child->callback[GROUP_VALUES].address, words, sizeof words);
    uint64_t values = child->callback[GROUP_VALUES].address + SR_WORD;
    uint64_t before[] = {model->minor == 11 ? values : 0, model->minor == 12 ? values - 1 : 0, 0,
                         0};
    child->callback[GROUP] =
        sr_model_allocate(model, SR_KIND_OBJECT, MANAGED_HEADER + header, SR_NO_INDEX);
    sr_put_bytes(model, child->callback[GROUP].address, before, sizeof before);
    sr_image_start_object(model, header, SR_TYPE_TASK_GROUP);
    sr_image_put(model, child->callback[GROUP].address + MANAGED_HEADER);
    return child->callback[GROUP].address + MANAGED_HEADER;
}

static void tie(struct sr_model *model, struct sr_model_task *child, struct sr_model_task *parent,
                enum sr_tie how) {
    child->tie = how;
    child->parent = parent;
    parent->children++;
    sr_put(model, child->block.address, SR_TASK_AWAITED_BY, parent->block.address);
}

void sr_tie_to_group(struct sr_model *model, struct sr_model_task *child,
                     struct sr_model_task *parent) {
    tie(model, child, parent, SR_TIE_GROUPED);
    if (has_awaited_by(model))
        return;
    uint64_t group = make_group(model, child);
    child->callback[METHOD] =
        sr_async_make_object(model, SR_TYPE_METHOD, 0, sr_at(model, SR_METHOD_SELF), &group, 1);
    sr_put(model, child->block.address, SR_TASK_CALLBACK, child->callback[METHOD].address);
}

static void make_gather_callback(struct sr_model *model, struct sr_block *wait) {
    uint64_t one = 1;
    wait[CELL] = sr_async_make_object(model, SR_TYPE_CELL, 0, sr_at(model, SR_OBJECT_SIZE),
                                      &wait[FUTURE].address, 1);
    wait[CLOSURE] = sr_async_make_object(model, SR_TYPE_TUPLE, 0, sr_at(model, SR_TUPLE_ITEMS),
                                         &wait[CELL].address, 1);
    sr_put_bytes(model, wait[CLOSURE].address + sr_at(model, SR_TUPLE_LENGTH), &one, SR_WORD);
    wait[FUNCTION] = sr_async_make_object(
        model, SR_TYPE_FUNCTION, 0, sr_at(model, SR_FUNCTION_CLOSURE), &wait[CLOSURE].address, 1);
}

uint64_t sr_tie_prepare_wait(struct sr_model *model, struct sr_model_task *task,
                             enum sr_suspend_on on, const struct sr_model_task *child) {
    struct sr_block *wait = task->wait;
    if (on != SR_ON_TASK)
        wait[FUTURE] =
            sr_async_make_object(model, SR_TYPE_FUTURE, sr_at(model, SR_TASK_WAITER),
                                 sr_at(model, SR_TASK_LOOP), &model->async->loop_object, 1);
    if (on == SR_ON_GATHER && !has_awaited_by(model))
        make_gather_callback(model, wait);
    uint64_t future = on == SR_ON_TASK ? child->block.address : wait[FUTURE].address;
    wait[ITERATOR] = sr_async_make_object(model, SR_TYPE_FUTURE_ITERATOR, 0,
                                          sr_at(model, SR_OBJECT_SIZE), &future, 1);
    return wait[ITERATOR].address;
}

void sr_tie_wait(struct sr_model *model, struct sr_model_task *task, enum sr_suspend_on on,
                 struct sr_model_task *children, size_t count) {
    for (size_t i = 0; i < count; i++)
        sr_task_begin(model, &children[i]);
    for (size_t i = 0; i < count; i++) {
        tie(model, &children[i], task, on == SR_ON_TASK ? SR_TIE_AWAITED : SR_TIE_GATHERED);
        if (task->wait[FUNCTION].address != 0)
            sr_put(model, children[i].block.address, SR_TASK_CALLBACK,
                   task->wait[FUNCTION].address);
    }
    sr_put(model, task->block.address, SR_TASK_WAITER,
           (on == SR_ON_TASK ? children->block : task->wait[FUTURE]).address);
    for (size_t i = 0; i < count; i++)
        sr_task_end(model, &children[i]);
}

static void untie(struct sr_model *model, struct sr_model_task *child) {
    sr_put(model, child->block.address, SR_TASK_AWAITED_BY, 0);
    if (child->tie != SR_TIE_AWAITED && !has_awaited_by(model))
        sr_put(model, child->block.address, SR_TASK_CALLBACK, 0);
    for (size_t i = 0; i < SR_COUNT_OF(child->callback); i++)
        sr_model_deallocate(model, &child->callback[i]);
    child->parent->children--;
    child->parent = NULL;
    child->tie = SR_TIE_NONE;
}

static bool is_child(const struct sr_model_task *child, const struct sr_model_task *parent,
                     bool grouped) {
    return child->phase != SR_TASK_ABSENT && child->parent == parent &&
           (child->tie == SR_TIE_GROUPED) == grouped;
}

static void release_children(struct sr_model *model, struct sr_model_task *task, bool grouped) {
    struct sr_model_task *tasks = model->async->tasks;
    size_t count = task->children == 0 ? 0 : model->async->task_slots_used;
    for (size_t i = 0; i < count; i++)
        if (is_child(&tasks[i], task, grouped))
            sr_task_begin(model, &tasks[i]);
    if (!grouped)
        sr_put(model, task->block.address, SR_TASK_WAITER, 0);
    for (size_t i = 0; i < count; i++) {
        if (!is_child(&tasks[i], task, grouped))
            continue;
        untie(model, &tasks[i]);
        sr_task_end(model, &tasks[i]);
        sr_tie_free_if_unused(model, &tasks[i]);
    }
}

void sr_tie_wake(struct sr_model *model, struct sr_model_task *task) {
    if (task->wait[ITERATOR].address != 0)
        release_children(model, task, false);
}

void sr_tie_dismiss_group(struct sr_model *model, struct sr_model_task *task) {
    release_children(model, task, true);
}

void sr_tie_free_if_unused(struct sr_model *model, struct sr_model_task *task) {
    if (task->phase != SR_TASK_DONE || task->tie == SR_TIE_AWAITED || task->tie == SR_TIE_GATHERED)
        return;
    if (task->tie == SR_TIE_GROUPED)
        untie(model, task);
    if (task->weakref.address != 0)
        sr_registry_remove(model, task);
    sr_model_deallocate(model, &task->name);
    sr_generator_free(model, task->coroutine);
    sr_model_deallocate(model, &task->block);
    task->phase = SR_TASK_ABSENT;
}
