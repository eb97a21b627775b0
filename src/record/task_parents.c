#include "record/task_parents.h"

enum {
    WORD = 8,
    MOST_ITEMS = 1 << 16,
    LATER_CALLBACKS = 2 * WORD, /* after the first callback and its context */
    PARENT_TASK = 4 * WORD,     /* among a TaskGroup's attributes, which it sets in one order */
};

static uint64_t lower_of(uint64_t task, uint64_t other) {
    return other == 0 ? task : SR_MIN(task, other);
}

void sr_task_parents_release(struct sr_task_parents *parents) {
    sr_address_map_release(&parents->lookout.words);
    sr_address_map_release(&parents->waiters);
    parents->editing = false;
}

void sr_task_parents_enter(struct sr_task_parents *parents, uint64_t task) {
    uint64_t future = sr_lookout_field(&parents->lookout, task, SR_TASK_WAITER);
    sr_address_map_put(&parents->waiters, future,
                       lower_of(task, sr_address_map_get(&parents->waiters, future)));
}

static uint64_t if_task(const struct sr_task_parents *parents, uint64_t object) {
    return sr_frozen_descends_from(parents->lookout.frozen, object, "_asyncio.Task") ? object : 0;
}

static uint64_t find_awaiter(struct sr_task_parents *parents, uint64_t task) {
    struct sr_lookout *lookout = &parents->lookout;
    uint64_t awaited_by = sr_lookout_field(lookout, task, SR_TASK_AWAITED_BY);
    bool is_set = sr_frozen_descends_from(lookout->frozen, awaited_by, "set");
    /* The set is stored before the flag that says that it is one. */
    parents->editing |= is_set != sr_lookout_field(lookout, task, SR_TASK_AWAITED_BY_IS_SET);
    if (!is_set)
        return awaited_by;
    sr_frozen_objects members = {0};
    uint64_t parent = 0;
    parents->editing |= !sr_lookout_set(lookout, awaited_by, &members);
    for (size_t i = 0; i < members.count; i++)
        if (if_task(parents, members.items[i]) != 0)
            parent = lower_of(members.items[i], parent);
    SR_RELEASE(members);
    return parent;
}

static uint64_t find_waiter_in_closure(struct sr_task_parents *parents, uint64_t function) {
    struct sr_lookout *lookout = &parents->lookout;
    const int32_t *at = lookout->frozen->layout->at;
    uint64_t cells = sr_frozen_word(lookout->frozen, function + at[SR_FUNCTION_CLOSURE]);
    uint64_t count = sr_frozen_word(lookout->frozen, cells + at[SR_TUPLE_LENGTH]);
    uint64_t parent = 0;
    for (uint64_t i = 0; i < count && i < MOST_ITEMS && parent == 0; i++) {
        uint64_t cell = sr_frozen_word(lookout->frozen, cells + at[SR_TUPLE_ITEMS] + i * WORD);
        parent = sr_address_map_get(&parents->waiters,
                                    sr_lookout_word(lookout, cell + at[SR_OBJECT_SIZE]));
    }
    return parent;
}

/* Up to 3.12 a word before the header points to the attributes, in 3.12 one byte short. */
static uint64_t find_owner_of_group(struct sr_task_parents *parents, uint64_t group) {
    struct sr_lookout *lookout = &parents->lookout;
    unsigned minor = sr_layout_minor(lookout->frozen->layout);
    uint64_t values = minor == 11   ? sr_lookout_word(lookout, group - UINT64_C(4) * WORD)
                      : minor == 12 ? sr_lookout_word(lookout, group - UINT64_C(3) * WORD) + 1
                                    : group + lookout->frozen->layout->at[SR_OBJECT_SIZE] + WORD;
    return values % WORD != 0 ? 0
                              : if_task(parents, sr_lookout_word(lookout, values + PARENT_TASK));
}

static uint64_t follow_callback(struct sr_task_parents *parents, uint64_t callback) {
    const struct sr_frozen *frozen = parents->lookout.frozen;
    if (sr_frozen_descends_from(frozen, callback, "function"))
        return find_waiter_in_closure(parents, callback);
    uint64_t self = sr_frozen_word(frozen, callback + frozen->layout->at[SR_METHOD_SELF]);
    return sr_frozen_descends_from(frozen, callback, "method") &&
                   sr_frozen_descends_from(frozen, self, "TaskGroup")
               ? find_owner_of_group(parents, self)
               : 0;
}

/* The later ones are a list of pairs. A list has its length and its items where a tuple does. */
static uint64_t follow_callbacks(struct sr_task_parents *parents, uint64_t task) {
    struct sr_lookout *lookout = &parents->lookout;
    const int32_t *at = lookout->frozen->layout->at;
    uint64_t parent = follow_callback(parents, sr_lookout_field(lookout, task, SR_TASK_CALLBACK));
    uint64_t list = sr_lookout_word(lookout, task + at[SR_TASK_CALLBACK] + LATER_CALLBACKS);
    if (list == 0)
        return parent;
    uint64_t count = sr_lookout_word(lookout, list + at[SR_TUPLE_LENGTH]);
    uint64_t pairs = sr_lookout_word(lookout, list + at[SR_TUPLE_LENGTH] + WORD);
    for (uint64_t i = 0; i < count && i < MOST_ITEMS && parent == 0; i++) {
        uint64_t pair = sr_lookout_word(lookout, pairs + i * WORD);
        if (sr_frozen_descends_from(lookout->frozen, pair, "tuple"))
            parent = follow_callback(parents, sr_lookout_word(lookout, pair + at[SR_TUPLE_ITEMS]));
    }
    return parent;
}

uint64_t sr_task_parents_find(struct sr_task_parents *parents, uint64_t task) {
    uint64_t waiter = sr_address_map_get(&parents->waiters, task);
    if (waiter != 0)
        return waiter;
    return sr_layout_has(parents->lookout.frozen->layout, SR_TASK_AWAITED_BY)
               ? find_awaiter(parents, task)
               : follow_callbacks(parents, task);
}
