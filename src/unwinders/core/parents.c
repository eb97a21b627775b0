#include "unwinders/core/parents.h"

#include <stdlib.h>

#include "bugs/bugs.h"

enum {
    MOST_CELLS = 16,
    MOST_CALLBACKS = 64,
    /* TaskGroup.__init__ sets _parent_task fifth, and no earlier attribute is a task. */
    ATTRIBUTES_SEARCHED = 8,
};

static int compare_keys(const void *left, const void *right) {
    const struct sr_task_table_key *a = left;
    const struct sr_task_table_key *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->entry > b->entry) - (a->entry < b->entry);
}

static bool build_indexes(struct sr_task_table *table, struct sr_heap *heap) {
    size_t count = table->entries.count;
    table->by_id.count = table->by_waiter.count = 0;
    if (count == 0)
        return true;
    if (!SR_VECTOR_RESERVE(heap, table->by_id, count) ||
        !SR_VECTOR_RESERVE(heap, table->by_waiter, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        table->by_id.items[i] = (struct sr_task_table_key){table->entries.items[i].result.id, i};
        table->by_waiter.items[i] = (struct sr_task_table_key){table->entries.items[i].waiter, i};
    }
    table->by_id.count = table->by_waiter.count = count;
    qsort(table->by_id.items, count, sizeof(struct sr_task_table_key), compare_keys);
    qsort(table->by_waiter.items, count, sizeof(struct sr_task_table_key), compare_keys);
    return true;
}

static const struct sr_task *look_up(const struct sr_task_table *table,
                                     const sr_task_table_index *index, uint64_t key) {
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index->items[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = key != 0 && low < index->count && index->items[low].key == key;
    return found ? &table->entries.items[index->items[low].entry].result : NULL;
}

static uint64_t task_waiting_for(const struct sr_task_table *table, uint64_t future) {
    const struct sr_task *task = look_up(table, &table->by_waiter, future);
    return task == NULL ? 0 : task->id;
}

/* From 3.14 a task says who awaits it. Of several, the one at the lowest address is taken. */
static bool read_awaited_by(struct sr_task_table *table, struct sr_objects *objects,
                            struct sr_task *task) {
    struct sr_reader *reader = objects->reader;
    uint64_t awaited_by;
    uint64_t is_set;
    if (!sr_fetch(reader, task->id, SR_TASK_AWAITED_BY, &awaited_by) ||
        !sr_fetch(reader, task->id, SR_TASK_AWAITED_BY_IS_SET, &is_set))
        return false;
    /* With a second awaiter, a set is stored before the flag that says that it is one. */
    if (is_set == 0 && awaited_by != 0 && look_up(table, &table->by_id, awaited_by) == NULL) {
        enum sr_class class = sr_class_of(objects, awaited_by);
        if (class == SR_CLASS_UNREADABLE)
            return false;
        is_set = class == SR_CLASS_SET;
    }
    table->members.count = 0;
    if (is_set == 0)
        task->parent = awaited_by;
    else if (sr_set_read(reader, awaited_by, &table->members) != SR_SET_WHOLE)
        return false;
    for (size_t i = 0; i < table->members.count; i++)
        if (task->parent == 0 || table->members.items[i] < task->parent)
            task->parent = table->members.items[i];
    return true;
}

/* gather's callback closes over the future that the parent waits for. */
static bool search_closure(const struct sr_task_table *table, struct sr_reader *reader,
                           uint64_t function, struct sr_task *task) {
    const int32_t *at = reader->layout.at;
    uint64_t cells;
    uint64_t count = 0;
    if (!sr_fetch_word(reader, function + at[SR_FUNCTION_CLOSURE], &cells) ||
        (cells != 0 && !sr_fetch_word(reader, cells + at[SR_TUPLE_LENGTH], &count)))
        return false;
    for (uint64_t i = 0; i < count && i < MOST_CELLS && task->parent == 0; i++) {
        uint64_t cell;
        uint64_t content;
        if (!sr_fetch_word(reader, cells + at[SR_TUPLE_ITEMS] + i * SR_WORD, &cell) ||
            !sr_fetch_word(reader, cell + at[SR_OBJECT_SIZE], &content))
            return false;
        task->parent = task_waiting_for(table, content);
    }
    return true;
}

/* Sets *values to an instance's array of attributes, or to 0 if they have moved to a dict. */
static bool find_attributes(struct sr_reader *reader, uint64_t instance, uint64_t *values) {
    switch (sr_layout_traits(&reader->layout)->attributes) {
    case SR_ATTRIBUTES_OWN_POINTER:
        return sr_fetch_word(reader, instance - 4 * sizeof *values, values);
    case SR_ATTRIBUTES_TAGGED_POINTER:
        if (!sr_fetch_word(reader, instance - 3 * sizeof *values, values))
            return false;
        *values = *values % 2 == 1 ? *values + 1 : 0;
        return true;
    default:
        *values =
            instance + reader->layout.at[SR_OBJECT_SIZE] + SR_WORD; /* inline, after their counts */
        return true;
    }
}

/* A TaskGroup's callback is a method of the group, which holds its parent task. */
static bool search_group(struct sr_objects *objects, uint64_t method, struct sr_task *task) {
    struct sr_reader *reader = objects->reader;
    uint64_t group;
    uint64_t values = 0;
    if (!sr_fetch_word(reader, method + reader->layout.at[SR_METHOD_SELF], &group))
        return false;
    enum sr_class class = sr_class_of(objects, group);
    if (class == SR_CLASS_TASK_GROUP && !find_attributes(reader, group, &values))
        return false;
    for (uint64_t i = 0; values != 0 && i < ATTRIBUTES_SEARCHED && class != SR_CLASS_UNREADABLE &&
                         task->parent == 0;
         i++) {
        uint64_t value;
        if (!sr_fetch_word(reader, values + i * SR_WORD, &value))
            return false;
        class = value == 0 ? SR_CLASS_OTHER : sr_class_of(objects, value);
        if (class == SR_CLASS_TASK)
            task->parent = value;
    }
    return class != SR_CLASS_UNREADABLE;
}

static bool search_callback(const struct sr_task_table *table, struct sr_objects *objects,
                            uint64_t callback, struct sr_task *task) {
    enum sr_class class = callback == 0 ? SR_CLASS_OTHER : sr_class_of(objects, callback);
    if (class == SR_CLASS_FUNCTION)
        return search_closure(table, objects->reader, callback, task);
    return class == SR_CLASS_METHOD ? search_group(objects, callback, task)
                                    : class != SR_CLASS_UNREADABLE;
}

/* A list of pairs, each a callback and its context. The items' address follows the length. */
static bool search_later_callbacks(const struct sr_task_table *table, struct sr_objects *objects,
                                   uint64_t list, struct sr_task *task) {
    struct sr_reader *reader = objects->reader;
    const int32_t *at = reader->layout.at;
    uint64_t count;
    uint64_t pairs;
    if (!sr_fetch_word(reader, list + at[SR_TUPLE_LENGTH], &count) ||
        !sr_fetch_word(reader, list + at[SR_TUPLE_LENGTH] + SR_WORD, &pairs))
        return false;
    for (uint64_t i = 0; i < count && i < MOST_CALLBACKS && task->parent == 0; i++) {
        uint64_t pair;
        uint64_t callback;
        if (!sr_fetch_word(reader, pairs + i * SR_WORD, &pair) ||
            !sr_fetch_word(reader, pair + at[SR_TUPLE_ITEMS], &callback) ||
            !search_callback(table, objects, callback, task))
            return false;
    }
    return true;
}

static bool find_parent(struct sr_task_table *table, struct sr_objects *objects,
                        struct sr_task *task) {
    /* A future has its first callback, that one's context, and a list of any more. */
    enum { FIRST = 0, LATER = 2 * SR_WORD, CALLBACKS_SIZE = 3 * SR_WORD };
    struct sr_reader *reader = objects->reader;
    task->parent = task_waiting_for(table, task->id);
    if (task->parent != 0)
        return true;
    if (sr_layout_has(&reader->layout, SR_TASK_AWAITED_BY))
        return read_awaited_by(table, objects, task);
    const uint8_t *callbacks = sr_take_block(
        reader, SR_KIND_TASK, task->id + reader->layout.at[SR_TASK_CALLBACK], CALLBACKS_SIZE);
    if (callbacks == NULL)
        return false;
    uint64_t later = sr_load(callbacks + LATER, SR_WORD);
    return search_callback(table, objects, sr_load(callbacks + FIRST, SR_WORD), task) &&
           (task->parent != 0 || later == 0 || search_later_callbacks(table, objects, later, task));
}

/* Tasks that await each other form a ring, and a chain of them can be thousands long. */
// NOLINTNEXTLINE(misc-no-recursion): `room` bounds it
static uint32_t count_ancestors(const struct sr_task_table *table, const struct sr_task *task,
                                uint32_t room) {
    const struct sr_task *parent = look_up(table, &table->by_id, task->parent);
    bool bounded = task->greenlet ? !SR_BUG(GREENLET_PARENT_CYCLE) : !SR_BUG(AWAITED_BY_RECURSION);
    return parent == NULL || (bounded && room == 0)
               ? 0
               : 1 + count_ancestors(table, parent, room - bounded);
}

bool sr_parents_find(struct sr_task_table *table, struct sr_objects *objects) {
    bool whole = build_indexes(table, &objects->reader->heap);
    for (size_t i = 0; i < table->entries.count; i++) {
        struct sr_task *task = &table->entries.items[i].result;
        whole &= task->greenlet || find_parent(table, objects, task);
    }
    for (size_t i = 0; i < table->entries.count; i++) {
        struct sr_task *task = &table->entries.items[i].result;
        task->depth = count_ancestors(table, task, SR_MAX_TASK_DEPTH);
    }
    return whole;
}
