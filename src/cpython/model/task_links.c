#include "cpython/model/task_links.h"

#include "cpython/model/action_log.h"
#include "cpython/model/generators.h"
#include "cpython/model/heap.h"
#include "cpython/model/task_registry.h"
#include "cpython/model/task_truth.h"

enum { FUTURE, ITERATOR, CELL, CLOSURE, FUNCTION, WAKER };
enum { GROUP, GROUP_VALUES, METHOD };

/* TaskGroup.__init__ sets _entered, _exiting, _aborting, _loop and then _parent_task. */
enum { GROUP_ATTRIBUTES = 10, PARENT_ATTRIBUTE = 4, MANAGED_HEADER = 4 * SR_WORD };

static bool has_awaited_by(const struct sr_model *model) {
    return sr_has(model, SR_TASK_AWAITED_BY);
}

/* Up to 3.12 an instance points to its attributes from before its header. Then they are inline. */
static uint64_t make_group(struct sr_model *model, struct sr_model_task *child,
                           const struct sr_model_task *parent) {
    uint64_t words[1 + GROUP_ATTRIBUTES] = {0};
    uint64_t *attributes = words + 1;
    size_t header = sr_at(model, SR_OBJECT_SIZE);
    for (size_t i = 0; i < GROUP_ATTRIBUTES; i++)
        attributes[i] = i == PARENT_ATTRIBUTE ? parent->block.address : model->none;
    enum sr_attributes place = model->traits->attributes;
    if (place == SR_ATTRIBUTES_INLINE) {
        child->callback[GROUP] =
            sr_model_make_object(model, SR_TYPE_TASK_GROUP, 0, header, words, SR_COUNT_OF(words));
        return child->callback[GROUP].address;
    }
    child->callback[GROUP_VALUES] =
        sr_model_allocate(model, SR_KIND_OBJECT, sizeof words, SR_NO_INDEX);
    sr_put_bytes(model, child->callback[GROUP_VALUES].address, words, sizeof words);
    uint64_t values = child->callback[GROUP_VALUES].address + SR_WORD;
    uint64_t before[] = {place == SR_ATTRIBUTES_OWN_POINTER ? values : 0,
                         place == SR_ATTRIBUTES_TAGGED_POINTER ? values - 1 : 0, 0, 0};
    child->callback[GROUP] =
        sr_model_allocate(model, SR_KIND_OBJECT, MANAGED_HEADER + header, SR_NO_INDEX);
    sr_put_bytes(model, child->callback[GROUP].address, before, sizeof before);
    sr_image_start_object(model, header, SR_TYPE_TASK_GROUP);
    sr_image_put(model, child->callback[GROUP].address + MANAGED_HEADER);
    return child->callback[GROUP].address + MANAGED_HEADER;
}

static void link_to_parent(struct sr_model *model, struct sr_model_task *child,
                           struct sr_model_task *parent, enum sr_task_link how, uint64_t callback) {
    child->link = how;
    child->parent = parent;
    parent->children++;
    sr_put(model, child->block.address, SR_TASK_AWAITED_BY, parent->block.address);
    sr_put(model, child->block.address, SR_TASK_CALLBACK, callback);
}

void sr_link_to_group(struct sr_model *model, struct sr_model_task *child,
                      struct sr_model_task *parent) {
    uint64_t group = make_group(model, child, parent);
    child->callback[METHOD] =
        sr_model_make_object(model, SR_TYPE_METHOD, 0, sr_at(model, SR_METHOD_SELF), &group, 1);
    sr_task_begin(model, child);
    link_to_parent(model, child, parent, SR_TASK_LINK_GROUPED, child->callback[METHOD].address);
    sr_task_end(model, child);
}

static void make_gather_callback(struct sr_model *model, struct sr_block *wait) {
    uint64_t one = 1;
    wait[CELL] = sr_model_make_object(model, SR_TYPE_CELL, 0, sr_at(model, SR_OBJECT_SIZE),
                                      &wait[FUTURE].address, 1);
    wait[CLOSURE] = sr_model_make_object(model, SR_TYPE_TUPLE, 0, sr_at(model, SR_TUPLE_ITEMS),
                                         &wait[CELL].address, 1);
    sr_put_bytes(model, wait[CLOSURE].address + sr_at(model, SR_TUPLE_LENGTH), &one, SR_WORD);
    wait[FUNCTION] = sr_model_make_object(
        model, SR_TYPE_FUNCTION, 0, sr_at(model, SR_FUNCTION_CLOSURE), &wait[CLOSURE].address, 1);
}

/* Up to 3.13 the callback leads to the parent only once that waits. */
static void gather(struct sr_model *model, struct sr_model_task *task,
                   struct sr_model_task *children, size_t count) {
    make_gather_callback(model, task->wait);
    for (size_t i = 0; i < count; i++) {
        if (has_awaited_by(model))
            sr_task_begin(model, &children[i]);
        link_to_parent(model, &children[i], task, SR_TASK_LINK_GATHERED,
                       task->wait[FUNCTION].address);
        if (has_awaited_by(model))
            sr_task_end(model, &children[i]);
    }
}

uint64_t sr_link_prepare_wait(struct sr_model *model, struct sr_model_task *task,
                              enum sr_suspend_on on, struct sr_model_task *children, size_t count) {
    struct sr_block *wait = task->wait;
    if (on != SR_ON_TASK)
        wait[FUTURE] =
            sr_model_make_object(model, SR_TYPE_FUTURE, sr_at(model, SR_TASK_WAITER),
                                 sr_at(model, SR_TASK_LOOP), &(uint64_t){sr_loop_object(model)}, 1);
    if (on == SR_ON_GATHER)
        gather(model, task, children, count);
    uint64_t future = on == SR_ON_TASK ? children->block.address : wait[FUTURE].address;
    wait[ITERATOR] = sr_model_make_object(model, SR_TYPE_FUTURE_ITERATOR, 0,
                                          sr_at(model, SR_OBJECT_SIZE), &future, 1);
    return wait[ITERATOR].address;
}

static void wait_for_task(struct sr_model *model, struct sr_model_task *task,
                          struct sr_model_task *child) {
    task->wait[WAKER] = sr_model_make_object(model, SR_TYPE_BUILTIN, 0,
                                             sr_at(model, SR_METHOD_SELF), &task->block.address, 1);
    sr_task_begin(model, child);
    link_to_parent(model, child, task, SR_TASK_LINK_AWAITED, task->wait[WAKER].address);
    sr_put(model, task->block.address, SR_TASK_WAITER, child->block.address);
}

/* The children whose parent shows only once it waits. */
static size_t count_changing(const struct sr_model *model, enum sr_suspend_on on, size_t count) {
    return on != SR_ON_TASK && has_awaited_by(model) ? 0 : count;
}

void sr_link_wait(struct sr_model *model, struct sr_model_task *task, enum sr_suspend_on on,
                  struct sr_model_task *children, size_t count) {
    if (on == SR_ON_TASK) {
        wait_for_task(model, task, children);
        return;
    }
    for (size_t i = 0; i < count_changing(model, on, count); i++)
        sr_task_begin(model, &children[i]);
    sr_put(model, task->block.address, SR_TASK_WAITER, task->wait[FUTURE].address);
}

void sr_link_end_wait(struct sr_model *model, enum sr_suspend_on on, struct sr_model_task *children,
                      size_t count) {
    for (size_t i = 0; i < count_changing(model, on, count); i++)
        sr_task_end(model, &children[i]);
}

static void put_unlinked(struct sr_model *model, const struct sr_model_task *child) {
    if (child->phase != SR_TASK_DONE)
        sr_put(model, child->block.address, SR_TASK_CALLBACK, 0);
    sr_put(model, child->block.address, SR_TASK_AWAITED_BY, 0);
}

static void forget_link(struct sr_model *model, struct sr_model_task *child) {
    for (size_t i = 0; i < SR_COUNT_OF(child->callback); i++)
        sr_model_deallocate(model, &child->callback[i]);
    child->parent->children--;
    child->parent = NULL;
    child->link = SR_TASK_LINK_NONE;
}

static bool is_child(const struct sr_model_task *child, const struct sr_model_task *parent,
                     bool grouped) {
    return child->phase != SR_TASK_ABSENT && child->parent == parent &&
           (child->link == SR_TASK_LINK_GROUPED) == grouped;
}

static void release_children(struct sr_model *model, struct sr_model_task *task, bool grouped) {
    struct sr_model_task *tasks = model->async->tasks;
    size_t count = task->children == 0 ? 0 : model->async->task_slots_used;
    for (size_t i = 0; i < count; i++) {
        if (!is_child(&tasks[i], task, grouped))
            continue;
        sr_task_begin(model, &tasks[i]);
        put_unlinked(model, &tasks[i]);
    }
    if (!grouped) {
        sr_put_running_task(model, task);
        sr_put(model, task->block.address, SR_TASK_WAITER, 0);
    }
    for (size_t i = 0; i < count; i++) {
        if (!is_child(&tasks[i], task, grouped))
            continue;
        forget_link(model, &tasks[i]);
        sr_task_end(model, &tasks[i]);
        sr_link_free_if_unused(model, &tasks[i]);
    }
}

bool sr_link_has_pending(const struct sr_model *model, const struct sr_model_task *task,
                         bool grouped) {
    const struct sr_model_task *tasks = model->async->tasks;
    for (size_t i = 0; task->children > 0 && i < model->async->task_slots_used; i++)
        if (is_child(&tasks[i], task, grouped) && tasks[i].phase != SR_TASK_DONE)
            return true;
    return false;
}

void sr_link_wake(struct sr_model *model, struct sr_model_task *task) {
    if (task->wait[ITERATOR].address != 0)
        release_children(model, task, false);
    else
        sr_put_running_task(model, task);
}

void sr_link_release_group(struct sr_model *model, struct sr_model_task *task) {
    if (sr_link_has_pending(model, task, true))
        sr_note_action(model, SR_DO_LEAVE_GROUP, 0, 0);
    release_children(model, task, true);
}

void sr_link_drop_coroutine(struct sr_model *model, struct sr_model_task *task) {
    if (task->coroutine == NULL)
        return;
    sr_put(model, task->block.address, SR_TASK_COROUTINE, 0);
    sr_generator_free(model, task->coroutine);
    task->coroutine = NULL;
}

void sr_link_free_if_unused(struct sr_model *model, struct sr_model_task *task) {
    if (task->phase != SR_TASK_DONE || task->link == SR_TASK_LINK_AWAITED ||
        task->link == SR_TASK_LINK_GATHERED)
        return;
    if (task->link == SR_TASK_LINK_GROUPED) {
        put_unlinked(model, task);
        forget_link(model, task);
    }
    sr_note_action(model, SR_DO_DROP_TASK, (size_t)(task - model->async->tasks) + 1, 0);
    sr_put(model, task->block.address, SR_OBJECT_REFCOUNT, 0);
    if (task->weakref.address != 0)
        sr_registry_remove(model, task);
    sr_link_drop_coroutine(model, task);
    sr_put(model, task->block.address, SR_TASK_NAME, 0);
    sr_model_deallocate(model, &task->name);
    sr_model_deallocate(model, &task->block);
    task->phase = SR_TASK_ABSENT;
}
