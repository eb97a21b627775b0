#include "cpython/record/task_parents.h"

enum {
    WORD = 8,
    MOST_ITEMS = 1 << 16,
    LATER_CALLBACKS = 2 * WORD, /* after the first callback and its context */
    PARENT_TASK = 4 * WORD,     /* among a TaskGroup's attributes, which it sets in one order */
};

void sr_task_parents_release(struct sr_task_parents *parents) {
    sr_address_map_release(&parents->lookout.words);
    sr_address_map_release(&parents->last_waiters);
    SR_RELEASE(parents->waiters);
    SR_RELEASE(parents->found);
    parents->editing = false;
}

void sr_task_parents_enter(struct sr_task_parents *parents, uint64_t task) {
    uint64_t future = sr_lookout_field(&parents->lookout, task, SR_TASK_WAITER);
    *SR_PUSH(parents->waiters) =
        (struct sr_waiter){task, sr_address_map_get(&parents->last_waiters, future)};
    sr_address_map_put(&parents->last_waiters, future, parents->waiters.count);
}

static void add_waiters(struct sr_task_parents *parents, uint64_t future) {
    for (size_t position = sr_address_map_get(&parents->last_waiters, future); position != 0;
         position = parents->waiters.items[position - 1].earlier)
        *SR_PUSH(parents->found) = parents->waiters.items[position - 1].task;
}

static void add_if_task(struct sr_task_parents *parents, uint64_t object) {
    if (sr_frozen_descends_from(parents->lookout.frozen, object, "_asyncio.Task"))
        *SR_PUSH(parents->found) = object;
}

static void add_awaiters(struct sr_task_parents *parents, uint64_t task) {
    struct sr_lookout *lookout = &parents->lookout;
    uint64_t awaited_by = sr_lookout_field(lookout, task, SR_TASK_AWAITED_BY);
    if (!sr_frozen_descends_from(lookout->frozen, awaited_by, "set")) {
        if (awaited_by != 0)
            *SR_PUSH(parents->found) = awaited_by;
        return;
    }
    sr_frozen_objects members = {0};
    parents->editing |= !sr_lookout_set(lookout, awaited_by, &members);
    for (size_t i = 0; i < members.count; i++)
        add_if_task(parents, members.items[i]);
    SR_RELEASE(members);
}

static void add_waiters_in_closure(struct sr_task_parents *parents, uint64_t function) {
    struct sr_lookout *lookout = &parents->lookout;
    const int32_t *at = lookout->frozen->layout->at;
    uint64_t cells = sr_frozen_word(lookout->frozen, function + at[SR_FUNCTION_CLOSURE]);
    uint64_t count = sr_frozen_word(lookout->frozen, cells + at[SR_TUPLE_LENGTH]);
    for (uint64_t i = 0; i < count && i < MOST_ITEMS; i++) {
        uint64_t cell = sr_frozen_word(lookout->frozen, cells + at[SR_TUPLE_ITEMS] + i * WORD);
        add_waiters(parents, sr_lookout_word(lookout, cell + at[SR_OBJECT_SIZE]));
    }
}

/* Up to 3.12 a word before the header points to the attributes, in 3.12 one byte short. */
static void add_owner_of_group(struct sr_task_parents *parents, uint64_t group) {
    struct sr_lookout *lookout = &parents->lookout;
    unsigned minor = sr_layout_minor(lookout->frozen->layout);
    uint64_t values = minor == 11   ? sr_lookout_word(lookout, group - UINT64_C(4) * WORD)
                      : minor == 12 ? sr_lookout_word(lookout, group - UINT64_C(3) * WORD) + 1
                                    : group + lookout->frozen->layout->at[SR_OBJECT_SIZE] + WORD;
    if (values % WORD == 0)
        add_if_task(parents, sr_lookout_word(lookout, values + PARENT_TASK));
}

static void follow_callback(struct sr_task_parents *parents, uint64_t callback) {
    const struct sr_frozen *frozen = parents->lookout.frozen;
    uint64_t self = sr_frozen_word(frozen, callback + frozen->layout->at[SR_METHOD_SELF]);
    if (sr_frozen_descends_from(frozen, callback, "function"))
        add_waiters_in_closure(parents, callback);
    else if (sr_frozen_descends_from(frozen, callback, "method") &&
             sr_frozen_descends_from(frozen, self, "TaskGroup"))
        add_owner_of_group(parents, self);
}

/* The later ones are a list of pairs. The address of a list's items follows its length. */
static void follow_callbacks(struct sr_task_parents *parents, uint64_t task) {
    struct sr_lookout *lookout = &parents->lookout;
    const int32_t *at = lookout->frozen->layout->at;
    follow_callback(parents, sr_lookout_field(lookout, task, SR_TASK_CALLBACK));
    uint64_t list = sr_lookout_word(lookout, task + at[SR_TASK_CALLBACK] + LATER_CALLBACKS);
    uint64_t count = sr_lookout_word(lookout, list + at[SR_TUPLE_LENGTH]);
    uint64_t pairs = sr_lookout_word(lookout, list + at[SR_TUPLE_LENGTH] + WORD);
    for (uint64_t i = 0; i < count && i < MOST_ITEMS; i++) {
        uint64_t pair = sr_lookout_word(lookout, pairs + i * WORD);
        if (sr_frozen_descends_from(lookout->frozen, pair, "tuple"))
            follow_callback(parents, sr_lookout_word(lookout, pair + at[SR_TUPLE_ITEMS]));
    }
}

void sr_task_parents_find(struct sr_task_parents *parents, uint64_t task) {
    parents->found.count = 0;
    add_waiters(parents, task);
    if (sr_layout_has(parents->lookout.frozen->layout, SR_TASK_AWAITED_BY))
        add_awaiters(parents, task);
    else
        follow_callbacks(parents, task);
}
