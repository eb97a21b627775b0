#include "cpython/model/task_registry.h"

#include "cpython/model/heap.h"
#include "cpython/model/sets.h"
#include "cpython/model/task_truth.h"

static bool has_lists(const struct sr_model *model) {
    return sr_has(model, SR_TASK_NODE);
}

static void make_offset_table(struct sr_model *model) {
    uint64_t words[SR_ASYNCIO_TABLE_WORDS];
    for (size_t i = 0; i < SR_ASYNCIO_TABLE_WORDS; i++)
        words[i] = sr_at(model, sr_asyncio_table[i]);
    uint64_t table = sr_model_allocate(model, SR_KIND_OBJECT, sizeof words, SR_NO_INDEX).address;
    sr_put_bytes(model, table, words, sizeof words);
    sr_timeline_add_symbol(model->timeline, "asyncio.offsets", table);
}

void sr_registry_make(struct sr_model *model) {
    struct sr_model_async *async = model->async;
    if (has_lists(model)) {
        make_offset_table(model);
        return;
    }
    async->dummy_key =
        sr_model_make_object(model, SR_TYPE_NONE, sr_at(model, SR_OBJECT_SIZE), 0, NULL, 0).address;
    if (model->traits->eager_tasks) {
        sr_set_make(model, &async->eager);
        sr_timeline_add_symbol(model->timeline, "asyncio.eager_set", async->eager.block.address);
    }
    sr_set_make(model, &async->scheduled);
    sr_timeline_add_symbol(model->timeline, "asyncio.task_set", async->scheduled.block.address);
}

static uint64_t node_of(const struct sr_model *model, const struct sr_model_task_list *list,
                        const struct sr_model_task *task) {
    return task == NULL ? list->head : task->block.address + sr_at(model, SR_TASK_NODE);
}

static void start_list(struct sr_model *model, struct sr_model_task_list *list, uint64_t head) {
    *list = (struct sr_model_task_list){.head = head};
    sr_put_pair(model, head, SR_NODE_NEXT, head, SR_NODE_PREV, head);
}

static void note_as_last(struct sr_model_task_list *list, struct sr_model_task *task) {
    task->list = list;
    task->prev = list->last;
    task->next = NULL;
    *(list->last == NULL ? &list->first : &list->last->next) = task;
    list->last = task;
}

static void link_node(struct sr_model *model, struct sr_model_task_list *list,
                      struct sr_model_task *task) {
    uint64_t node = node_of(model, list, task);
    task->node_object =
        sr_block_begin(model, SR_KIND_NODE, node, sr_at(model, SR_NODE_SIZE), SR_NO_INDEX).object;
    sr_put_pair(model, node, SR_NODE_NEXT, list->head, SR_NODE_PREV,
                node_of(model, list, list->last));
    sr_put(model, node_of(model, list, list->last), SR_NODE_NEXT, node);
    sr_put(model, list->head, SR_NODE_PREV, node);
    note_as_last(list, task);
}

static void unlink_node(struct sr_model *model, struct sr_model_task *task) {
    struct sr_model_task_list *list = task->list;
    sr_put(model, node_of(model, list, task->prev), SR_NODE_NEXT, node_of(model, list, task->next));
    sr_put(model, node_of(model, list, task->next), SR_NODE_PREV, node_of(model, list, task->prev));
    sr_put_pair(model, node_of(model, list, task), SR_NODE_NEXT, 0, SR_NODE_PREV, 0);
    sr_object_end(model, task->node_object);
    *(task->prev == NULL ? &list->first : &task->prev->next) = task->next;
    *(task->next == NULL ? &list->last : &task->next->prev) = task->prev;
}

static void add_weakly(struct sr_model *model, struct sr_model_task *task) {
    enum { WEAKREF_SIZE = 64 };
    task->weakref = sr_model_make_object(model, SR_TYPE_WEAKREF, WEAKREF_SIZE,
                                         sr_at(model, SR_WEAKREF_TARGET), &task->block.address, 1);
    sr_set_add(model, &model->async->scheduled, task->weakref.address);
}

void sr_registry_add(struct sr_model *model, struct sr_model_task *task, bool eager) {
    sr_list_operation_begin(model);
    if (has_lists(model))
        link_node(model, &model->async->thread_lists[model->thread - model->threads], task);
    else if (eager)
        sr_set_add(model, &model->async->eager, task->block.address);
    else
        add_weakly(model, task);
    sr_list_operation_end(model);
}

void sr_registry_remove(struct sr_model *model, struct sr_model_task *task) {
    sr_list_operation_begin(model);
    if (has_lists(model)) {
        unlink_node(model, task);
    } else if (task->weakref.address == 0) {
        sr_set_discard(model, &model->async->eager, task->block.address);
    } else {
        sr_put_bytes(model, task->weakref.address + sr_at(model, SR_WEAKREF_TARGET), &model->none,
                     SR_WORD);
        sr_set_discard(model, &model->async->scheduled, task->weakref.address);
        sr_model_deallocate(model, &task->weakref);
    }
    sr_list_operation_end(model);
}

void sr_registry_schedule(struct sr_model *model, struct sr_model_task *task) {
    if (has_lists(model) || task->weakref.address != 0)
        return;
    sr_task_begin(model, task);
    sr_list_operation_begin(model);
    sr_set_discard(model, &model->async->eager, task->block.address);
    add_weakly(model, task);
    sr_list_operation_end(model);
    sr_task_end(model, task);
}

void sr_registry_start_interpreter(struct sr_model *model,
                                   struct sr_model_interpreter *interpreter) {
    if (has_lists(model))
        start_list(model, &model->async->interpreter_lists[interpreter - model->interpreters],
                   interpreter->block.address + sr_at(model, SR_INTERPRETER_TASKS));
}

void sr_registry_start_thread(struct sr_model *model) {
    *sr_running_task(model) = NULL;
    model->async->own_loops[model->thread - model->threads] = 0;
    if (has_lists(model))
        start_list(model, &model->async->thread_lists[model->thread - model->threads],
                   model->thread->block.address + sr_at(model, SR_THREAD_TASKS));
}

/* llist_concat: for a few stores the tasks are in both lists, and the thread's does not close. */
void sr_registry_end_thread(struct sr_model *model) {
    struct sr_model_async *async = model->async;
    for (size_t i = 0; i < async->task_slots_used; i++)
        if (async->tasks[i].thread == model->thread)
            async->tasks[i].thread = NULL;
    struct sr_model_task_list *from = &async->thread_lists[model->thread - model->threads];
    struct sr_model_task_list *to =
        &async->interpreter_lists[model->thread->interpreter - model->interpreters];
    if (!has_lists(model) || from->first == NULL)
        return;
    sr_put(model, node_of(model, to, to->last), SR_NODE_NEXT, node_of(model, from, from->first));
    sr_put(model, node_of(model, from, from->first), SR_NODE_PREV, node_of(model, to, to->last));
    sr_put(model, to->head, SR_NODE_PREV, node_of(model, from, from->last));
    sr_put(model, node_of(model, from, from->last), SR_NODE_NEXT, to->head);
    for (struct sr_model_task *task = from->first, *next; task != NULL; task = next) {
        next = task->next;
        note_as_last(to, task);
    }
    start_list(model, from, from->head);
}
