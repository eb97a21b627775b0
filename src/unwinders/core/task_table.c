#include "unwinders/core/task_table.h"

#include "bugs/bugs.h"
#include "unwinders/core/parents.h"

enum {
    TASK_PENDING = 0,
    /* A set's member takes up to five claims, and may be a finished task that takes no entry. */
    MOST_MEMBER_CLAIMS = 8 * SR_MAX_TASKS,
};

struct calling {
    struct sr_task_table *table;
    struct sr_objects *objects;
    struct sr_reader *reader;
};

static bool is_table_full(const struct calling *calling) {
    return calling->table->entries.count == SR_MAX_TASKS;
}

static struct sr_task_table_entry *add_entry(struct calling *calling, struct sr_task task) {
    if (is_table_full(calling))
        return NULL;
    struct sr_task_table_entry *entry =
        SR_VECTOR_PUSH(&calling->reader->heap, calling->table->entries);
    task.name = "";
    task.status = SR_STACK_UNREADABLE;
    if (entry != NULL)
        *entry = (struct sr_task_table_entry){.result = task, .wanted = true};
    return entry;
}

/* A finished task stays in a weak set for as long as anything refers to it. */
static bool add_task(struct calling *calling, uint64_t address, uint64_t tid) {
    struct sr_reader *reader = calling->reader;
    struct sr_view task;
    if (!sr_view_whole(reader, SR_KIND_TASK, address, &task))
        return false;
    if (sr_take(reader, &task, SR_TASK_STATE) != TASK_PENDING)
        return true;
    struct sr_task_table_entry *entry =
        add_entry(calling, (struct sr_task){address, .loop = sr_peek(reader, &task, SR_TASK_LOOP),
                                            .tid = tid});
    if (entry != NULL)
        entry->waiter = sr_take(reader, &task, SR_TASK_WAITER);
    return entry != NULL;
}

/* The list is a ring through its head. When a thread ends, its tasks move to the interpreter's
 * list, and a walk that is among them never meets its own head again. */
static bool add_listed_tasks(struct calling *calling, uint64_t head, uint64_t tid) {
    struct sr_reader *reader = calling->reader;
    struct sr_cycle_guard ring = {0};
    size_t known = calling->table->entries.count;
    for (uint64_t node = head; sr_fetch(reader, node, SR_NODE_NEXT, &node);) {
        if (node == head)
            return true;
        if (is_table_full(calling) && !SR_BUG(TASK_LIST_NODE_MOVED))
            return false;
        if (node == 0 || (sr_cycle_closes(&ring, node) && !SR_BUG(TASK_LIST_NODE_MOVED)) ||
            !add_task(calling, node - reader->layout.at[SR_TASK_NODE], tid))
            break;
    }
    /* Such a walk may have met tasks twice, and taken the other list's head for one. */
    calling->table->entries.count = known;
    return false;
}

/* A member is a task or a weak reference to one. Tasks written in Python are left out, so the
 * table is not whole. */
static bool add_member(struct calling *calling, uint64_t member) {
    enum sr_class class = sr_class_of(calling->objects, member);
    if (class == SR_CLASS_WEAKREF) {
        if (!sr_fetch_word(calling->reader, member + calling->reader->layout.at[SR_WEAKREF_TARGET],
                           &member))
            return false;
        class = sr_class_of(calling->objects, member);
    }
    return class == SR_CLASS_TASK ? add_task(calling, member, 0)
                                  : class != SR_CLASS_UNREADABLE && class != SR_CLASS_OTHER;
}

/* A set that is growing may have its new mask and its old table, and seem to hold its neighbours'
 * members. So one that does not add up gives none. */
static bool add_tasks_of_set(struct calling *calling, uint64_t set) {
    sr_addresses *members = &calling->table->members;
    members->count = 0;
    enum sr_set_reading reading =
        set == 0 ? SR_SET_WHOLE : sr_set_read(calling->reader, set, members);
    if (reading == SR_SET_UNREADABLE)
        return false;
    bool whole = reading == SR_SET_WHOLE;
    for (size_t i = 0; i < members->count; i++) {
        if (calling->reader->journal.claims.count >= MOST_MEMBER_CLAIMS)
            return false;
        whole &= add_member(calling, members->items[i]);
    }
    return whole;
}

static bool add_thread(void *context, const struct sr_interpreter *interpreter,
                       struct sr_view *view, uint64_t tid) {
    struct calling *calling = context;
    struct sr_reader *reader = calling->reader;
    /* A task may run on a thread that is past the limit on reported threads. */
    struct sr_task_table_thread *thread =
        calling->table->threads.count == SR_MAX_TASKS
            ? NULL
            : SR_VECTOR_PUSH(&reader->heap, calling->table->threads);
    if (thread != NULL)
        *thread = (struct sr_task_table_thread){view->address, tid, .interpreter = interpreter->id};
    return thread != NULL;
}

static bool add_tasks(struct calling *calling, const struct sr_runtime *runtime,
                      const struct sr_async_roots *roots) {
    const struct sr_layout *layout = &calling->reader->layout;
    struct sr_task_table *table = calling->table;
    bool whole = sr_runtime_visit_threads(runtime, calling->reader, add_thread, calling);
    if (!sr_layout_has(layout, SR_TASK_NODE)) {
        whole &= add_tasks_of_set(calling, roots->task_sets[0]);
        whole &= add_tasks_of_set(calling, roots->task_sets[1]);
        return whole;
    }
    for (size_t i = 0; i < table->threads.count; i++)
        whole &=
            add_listed_tasks(calling, table->threads.items[i].address + layout->at[SR_THREAD_TASKS],
                             table->threads.items[i].tid);
    for (size_t i = 0; i < runtime->interpreters.count; i++)
        whole &= add_listed_tasks(
            calling, runtime->interpreters.items[i].address + layout->at[SR_INTERPRETER_TASKS], 0);
    return whole;
}

static bool add_greenlets(struct calling *calling, uint64_t table) {
    struct sr_reader *reader = calling->reader;
    uint64_t count;
    if (!sr_fetch_word(reader, table, &count))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        struct sr_view row;
        if (!sr_view_whole(reader, SR_KIND_GREENLET,
                           table + sizeof count + i * reader->layout.at[SR_GREENLET_SIZE], &row))
            return false;
        uint64_t id = sr_take(reader, &row, SR_GREENLET_ID);
        struct sr_task_table_entry *entry =
            add_entry(calling, (struct sr_task){id, sr_take(reader, &row, SR_GREENLET_PARENT),
                                                .greenlet = true});
        if (entry == NULL)
            return false;
        entry->row = row.address;
    }
    return true;
}

bool sr_task_table_read(struct sr_task_table *table, const struct sr_runtime *runtime,
                        struct sr_objects *objects, const struct sr_async_roots *roots) {
    struct calling calling = {table, objects, .reader = objects->reader};
    table->entries.count = table->threads.count = 0;
    bool whole = !roots->tasks || add_tasks(&calling, runtime, roots);
    whole &= roots->greenlets == 0 || add_greenlets(&calling, roots->greenlets);
    return sr_parents_find(table, objects) && whole;
}

void sr_task_table_free(struct sr_task_table *table, struct sr_heap *heap) {
    SR_VECTOR_FREE(heap, table->entries);
    SR_VECTOR_FREE(heap, table->threads);
    SR_VECTOR_FREE(heap, table->members);
    SR_VECTOR_FREE(heap, table->by_id);
    SR_VECTOR_FREE(heap, table->by_waiter);
}
