#include "cpython/record/task_parents.h"

enum {
    MOST_ITEMS = 1 << 16,
    LATER_CALLBACKS = 2 * SR_WORD, /* after the first callback and its context */
    PARENT_TASK = 4 * SR_WORD,     /* among a TaskGroup's attributes, which it sets in one order */
};

void sr_task_parents_release(struct sr_task_parents *parents) {
    sr_address_map_release(&parents->watched.words);
    sr_address_map_release(&parents->last_waiters);
    SR_RELEASE(parents->waiters);
    SR_RELEASE(parents->found);
    parents->editing = false;
}

void sr_task_parents_enter(struct sr_task_parents *parents, uint64_t task) {
    uint64_t future = sr_watched_field(&parents->watched, task, SR_TASK_WAITER);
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
    if (sr_decoder_descends_from(parents->watched.decoder, object, "_asyncio.Task"))
        *SR_PUSH(parents->found) = object;
}

static void add_awaiters(struct sr_task_parents *parents, uint64_t task) {
    struct sr_watched_reads *watched = &parents->watched;
    uint64_t awaited_by = sr_watched_field(watched, task, SR_TASK_AWAITED_BY);
    if (!sr_decoder_descends_from(watched->decoder, awaited_by, "set")) {
        if (awaited_by != 0)
            *SR_PUSH(parents->found) = awaited_by;
        return;
    }
    sr_decoded_objects members = {0};
    parents->editing |= !sr_watched_set(watched, awaited_by, &members);
    for (size_t i = 0; i < members.count; i++)
        add_if_task(parents, members.items[i]);
    SR_RELEASE(members);
}

static void add_waiters_in_closure(struct sr_task_parents *parents, uint64_t function) {
    struct sr_watched_reads *watched = &parents->watched;
    const int32_t *at = watched->decoder->layout->at;
    uint64_t cells = sr_decoder_word(watched->decoder, function + at[SR_FUNCTION_CLOSURE]);
    uint64_t count = sr_decoder_word(watched->decoder, cells + at[SR_TUPLE_LENGTH]);
    for (uint64_t i = 0; i < count && i < MOST_ITEMS; i++) {
        uint64_t cell = sr_decoder_word(watched->decoder, cells + at[SR_TUPLE_ITEMS] + i * SR_WORD);
        add_waiters(parents, sr_watched_word(watched, cell + at[SR_OBJECT_SIZE]));
    }
}

/* Up to 3.12 a word before the header points to the attributes, in 3.12 one byte short. */
static void add_owner_of_group(struct sr_task_parents *parents, uint64_t group) {
    struct sr_watched_reads *watched = &parents->watched;
    enum sr_attributes place = sr_layout_traits(watched->decoder->layout)->attributes;
    uint64_t values = place == SR_ATTRIBUTES_OWN_POINTER
                          ? sr_watched_word(watched, group - UINT64_C(4) * SR_WORD)
                      : place == SR_ATTRIBUTES_TAGGED_POINTER
                          ? sr_watched_word(watched, group - UINT64_C(3) * SR_WORD) + 1
                          : group + watched->decoder->layout->at[SR_OBJECT_SIZE] + SR_WORD;
    if (values % SR_WORD == 0)
        add_if_task(parents, sr_watched_word(watched, values + PARENT_TASK));
}

static void follow_callback(struct sr_task_parents *parents, uint64_t callback) {
    const struct sr_decoder *decoder = parents->watched.decoder;
    uint64_t self = sr_decoder_word(decoder, callback + decoder->layout->at[SR_METHOD_SELF]);
    if (sr_decoder_descends_from(decoder, callback, "function"))
        add_waiters_in_closure(parents, callback);
    else if (sr_decoder_descends_from(decoder, callback, "method") &&
             sr_decoder_descends_from(decoder, self, "TaskGroup"))
        add_owner_of_group(parents, self);
}

/* The later ones are a list of pairs. The address of a list's items follows its length. */
static void follow_callbacks(struct sr_task_parents *parents, uint64_t task) {
    struct sr_watched_reads *watched = &parents->watched;
    const int32_t *at = watched->decoder->layout->at;
    follow_callback(parents, sr_watched_field(watched, task, SR_TASK_CALLBACK));
    uint64_t list = sr_watched_word(watched, task + at[SR_TASK_CALLBACK] + LATER_CALLBACKS);
    uint64_t count = sr_watched_word(watched, list + at[SR_TUPLE_LENGTH]);
    uint64_t pairs = sr_watched_word(watched, list + at[SR_TUPLE_LENGTH] + SR_WORD);
    for (uint64_t i = 0; i < count && i < MOST_ITEMS; i++) {
        uint64_t pair = sr_watched_word(watched, pairs + i * SR_WORD);
        if (sr_decoder_descends_from(watched->decoder, pair, "tuple"))
            follow_callback(parents, sr_watched_word(watched, pair + at[SR_TUPLE_ITEMS]));
    }
}

void sr_task_parents_find(struct sr_task_parents *parents, uint64_t task) {
    parents->found.count = 0;
    add_waiters(parents, task);
    if (sr_layout_has(parents->watched.decoder->layout, SR_TASK_AWAITED_BY))
        add_awaiters(parents, task);
    else
        follow_callbacks(parents, task);
}
