#include "cpython/record/thread_list.h"

enum { MOST_LISTED = 1 << 16 };

#define LISTS_WATCH UINT64_MAX

static struct sr_truth *truth_of(const struct sr_thread_list *thread_list) {
    return &thread_list->object_index->timeline->truth;
}

static struct sr_member *present_member(const struct sr_thread_list *thread_list, size_t position) {
    return &thread_list->members.items[thread_list->present.items[position]];
}

/* The instant before the latest event. An operation that is under way as the window opens began
 * before it. */
static sr_instant just_before(const struct sr_thread_list *thread_list) {
    return sr_object_index_now(thread_list->object_index) - 1;
}

static void begin_operation(struct sr_thread_list *thread_list, struct sr_member *member) {
    if (!member->busy)
        sr_strand_begin(&truth_of(thread_list)->strands.items[member->strand],
                        just_before(thread_list));
    member->busy = true;
}

static void write_strand(struct sr_thread_list *thread_list, struct sr_member *member) {
    const struct sr_followed_chain *chain = &member->chain;
    if (member->strand == SR_NO_INDEX)
        return;
    struct sr_strand *strand = &truth_of(thread_list)->strands.items[member->strand];
    if (!member->busy && chain->state == SR_CHAIN_AT_REST && strand->stacks.count > 0 &&
        !chain->moved && SR_LAST(strand->stacks).leaf == chain->leaf)
        return;
    begin_operation(thread_list, member);
    bool stands = chain->state == SR_CHAIN_STARTING && chain->leaf == member->unproven;
    if (member->has_unproven && !chain->relinked && !stands)
        sr_strand_set_stack(strand, member->unproven);
    member->has_unproven = chain->state == SR_CHAIN_STARTING;
    member->unproven = chain->leaf;
    if (chain->entry_passed != SR_NO_INDEX)
        sr_strand_set_stack(strand, chain->entry_passed);
    if (chain->state <= SR_CHAIN_BUSY)
        sr_strand_set_stack(strand, chain->leaf);
    if (chain->state == SR_CHAIN_AT_REST) {
        sr_strand_end(strand, sr_object_index_now(thread_list->object_index));
        member->busy = false;
    }
}

static void end_strand(struct sr_thread_list *thread_list, struct sr_member *member) {
    if (member->strand == SR_NO_INDEX)
        return;
    begin_operation(thread_list, member);
    sr_strand_end_and_vanish(&truth_of(thread_list)->strands.items[member->strand],
                             sr_object_index_now(thread_list->object_index));
    member->strand = SR_NO_INDEX;
    member->busy = member->has_unproven = false;
}

static uint64_t watch_field(struct sr_thread_list *thread_list, uint64_t structure,
                            enum sr_field field) {
    const struct sr_decoder *decoder = &thread_list->object_index->decoder;
    sr_address_map_put(&thread_list->watches,
                       (structure + decoder->layout->at[field]) / SR_WORD * SR_WORD, LISTS_WATCH);
    return sr_decoder_field(decoder, structure, field);
}

/* A thread state takes its ids when its thread first runs. On 3.11 it has its creator's until then,
 * and is a second, empty strand of that thread. Returns whether both ids are of one thread. */
static bool follow_ids(struct sr_thread_list *thread_list, struct sr_member *member) {
    struct sr_truth *truth = truth_of(thread_list);
    uint64_t id = watch_field(thread_list, member->chain.thread, SR_THREAD_NATIVE_ID);
    uint64_t alias = watch_field(thread_list, member->chain.thread, SR_THREAD_PTHREAD);
    if (member->strand != SR_NO_INDEX && truth->strands.items[member->strand].id != id)
        end_strand(thread_list, member);
    if (member->strand == SR_NO_INDEX && id != 0) {
        member->strand = sr_truth_add_strand(truth, SR_STRAND_THREAD, id);
        member->touched = true;
    }
    if (member->strand == SR_NO_INDEX)
        return alias == 0;
    struct sr_strand *strand = &truth->strands.items[member->strand];
    strand->interpreter = (int64_t)sr_decoder_field(&thread_list->object_index->decoder,
                                                    member->interpreter, SR_INTERPRETER_ID);
    if (strand->alias == 0)
        strand->alias = alias;
    return alias != 0 && strand->alias == alias;
}

/* What one walk of the lists found. */
struct list {
    bool gained, disordered;
    SR_ARRAY(uint64_t) interpreters;
};

/* From 3.15 it holds its base frame, and up to 3.12 its root cframe. */
static uint32_t note_inner_part(struct sr_object_index *object_index, uint64_t thread) {
    const struct sr_layout *layout = object_index->decoder.layout;
    bool has_cframe = sr_layout_has(layout, SR_THREAD_ROOT_CFRAME);
    enum sr_kind kind = has_cframe ? SR_KIND_CFRAME : SR_KIND_FRAME;
    enum sr_field part = has_cframe ? SR_THREAD_ROOT_CFRAME : SR_THREAD_BASE_FRAME_STORAGE;
    if (!sr_layout_has(layout, part))
        return SR_NO_INDEX;
    return sr_object_index_note(object_index, kind, thread + layout->at[part],
                                (size_t)layout->at[sr_kind_size_field(kind)], 0);
}

/* A state may lie inside its interpreter, and then is the one to name only if it is the younger. */
static void note_thread_state(struct sr_object_index *object_index, uint64_t thread,
                              uint64_t interpreter) {
    const struct sr_layout *layout = object_index->decoder.layout;
    uint32_t outer = sr_object_index_find(object_index, SR_KIND_INTERPRETER, interpreter);
    uint32_t state = sr_object_index_note(object_index, SR_KIND_THREAD, thread,
                                          (size_t)layout->at[SR_THREAD_ALLOCATION],
                                          object_index->timeline->objects.items[outer].life.first);
    sr_object_index_embed(object_index, note_inner_part(object_index, thread), state);
}

static struct sr_member *enlist(struct sr_thread_list *thread_list, struct list *list,
                                uint64_t thread, uint64_t interpreter) {
    for (size_t i = 0; i < thread_list->present.count; i++)
        if (present_member(thread_list, i)->chain.thread == thread)
            return present_member(thread_list, i);
    uint32_t watcher = (uint32_t)thread_list->members.count;
    list->gained = true;
    note_thread_state(thread_list->object_index, thread, interpreter);
    *SR_PUSH(thread_list->present) = watcher;
    *SR_PUSH(thread_list->members) =
        (struct sr_member){.chain = {.thread = thread, .watcher = watcher},
                           .interpreter = interpreter,
                           .strand = SR_NO_INDEX,
                           .touched = true};
    return &SR_LAST(thread_list->members);
}

static void call_threads(struct sr_thread_list *thread_list, struct list *list,
                         uint64_t interpreter) {
    uint64_t thread = watch_field(thread_list, interpreter, SR_INTERPRETER_THREADS);
    for (uint64_t newer = 0; thread != 0;
         newer = thread, thread = watch_field(thread_list, thread, SR_THREAD_NEXT)) {
        struct sr_member *member = enlist(thread_list, list, thread, interpreter);
        if (member->listed || thread_list->present.count > MOST_LISTED) {
            list->disordered = true;
            return;
        }
        member->listed = true;
        bool initialized = watch_field(thread_list, thread, SR_THREAD_STATUS) & 1;
        list->disordered |= !follow_ids(thread_list, member) || !initialized;
        list->disordered |= watch_field(thread_list, thread, SR_THREAD_PREV) != newer;
        list->disordered |= watch_field(thread_list, thread, SR_THREAD_INTERPRETER) != interpreter;
    }
}

static void call_interpreters(struct sr_thread_list *thread_list, struct list *list) {
    struct sr_object_index *object_index = thread_list->object_index;
    uint64_t runtime = object_index->timeline->runtime, last = 0;
    uint64_t interpreter = watch_field(thread_list, runtime, SR_RUNTIME_INTERPRETERS);
    for (; interpreter != 0 && list->interpreters.count < MOST_LISTED;
         interpreter = watch_field(thread_list, interpreter, SR_INTERPRETER_NEXT)) {
        list->gained |=
            sr_object_index_find(object_index, SR_KIND_INTERPRETER, interpreter) == SR_NO_INDEX;
        sr_object_index_note(object_index, SR_KIND_INTERPRETER, interpreter,
                             (size_t)object_index->decoder.layout->at[SR_INTERPRETER_SIZE], 0);
        *SR_PUSH(list->interpreters) = last = interpreter;
        /* Only the main interpreter has id 0, and it is always the last. */
        list->disordered |= (watch_field(thread_list, interpreter, SR_INTERPRETER_ID) == 0) !=
                            (interpreter == watch_field(thread_list, runtime, SR_RUNTIME_MAIN));
        call_threads(thread_list, list, interpreter);
    }
    list->disordered |= last == 0 || last != watch_field(thread_list, runtime, SR_RUNTIME_MAIN);
}

static void dismiss_unlisted(struct sr_thread_list *thread_list, const struct list *list) {
    struct sr_object_index *object_index = thread_list->object_index;
    size_t kept = 0;
    for (size_t i = 0; i < thread_list->present.count; i++) {
        struct sr_member *member = present_member(thread_list, i);
        if (member->listed) {
            thread_list->present.items[kept++] = thread_list->present.items[i];
            continue;
        }
        end_strand(thread_list, member);
        sr_object_index_mark_dead(object_index,
                                  note_inner_part(object_index, member->chain.thread));
        sr_chain_release(&member->chain, object_index);
        sr_object_index_mark_dead(
            object_index, sr_object_index_find(object_index, SR_KIND_THREAD, member->chain.thread));
    }
    thread_list->present.count = kept;
    for (size_t i = 0; i < thread_list->interpreters.count; i++) {
        size_t j = 0;
        while (j < list->interpreters.count &&
               list->interpreters.items[j] != thread_list->interpreters.items[i])
            j++;
        if (j == list->interpreters.count)
            sr_object_index_mark_dead(object_index,
                                      sr_object_index_find(object_index, SR_KIND_INTERPRETER,
                                                           thread_list->interpreters.items[i]));
    }
    thread_list->interpreters.count = 0;
    for (size_t i = 0; i < list->interpreters.count; i++)
        *SR_PUSH(thread_list->interpreters) = list->interpreters.items[i];
}

void sr_thread_list_note_edit(struct sr_thread_list *thread_list, bool *was_editing, bool editing,
                              bool changed) {
    struct sr_truth *truth = truth_of(thread_list);
    if (!*was_editing && (editing || changed) && thread_list->editors++ == 0)
        *SR_PUSH(truth->list_operations) = (struct sr_period){just_before(thread_list), SR_FOREVER};
    if (!editing && (*was_editing || changed) && --thread_list->editors == 0)
        SR_LAST(truth->list_operations).last = sr_object_index_now(thread_list->object_index);
    *was_editing = editing;
}

/* A newcomer that is published before its `next` hides the others, which have not ended. */
static void read_list(struct sr_thread_list *thread_list, bool first) {
    struct sr_truth *truth = truth_of(thread_list);
    struct list list = {0};
    size_t strands = truth->strands.count;
    for (size_t i = 0; i < thread_list->present.count; i++)
        present_member(thread_list, i)->listed = false;
    call_interpreters(thread_list, &list);
    bool lost = list.interpreters.count < thread_list->interpreters.count;
    for (size_t i = 0; i < thread_list->present.count; i++)
        lost |= !present_member(thread_list, i)->listed;
    thread_list->hiding = lost && list.disordered && (list.gained || thread_list->hiding);
    if (!thread_list->hiding)
        dismiss_unlisted(thread_list, &list);
    bool changed = !first && (list.gained || lost || strands != truth->strands.count);
    sr_thread_list_note_edit(thread_list, &thread_list->editing,
                             thread_list->hiding || list.disordered, changed);
    SR_RELEASE(list.interpreters);
}

/* Returns whether the lists were touched. */
static bool touch_watchers(struct sr_thread_list *thread_list, const struct sr_event *event) {
    bool lists = false;
    if (event->kind != SR_EVENT_STORE || event->guarded)
        return false;
    for (uint64_t word = event->address / SR_WORD * SR_WORD; word < event->address + event->size;
         word += SR_WORD) {
        uint64_t watch = sr_address_map_get(&thread_list->watches, word);
        lists |= watch == LISTS_WATCH;
        if (watch != 0 && watch != LISTS_WATCH) {
            thread_list->members.items[SR_WATCHER_OF(watch)].touched = true;
            sr_chain_touch(&thread_list->members.items[SR_WATCHER_OF(watch)].chain, watch);
        }
    }
    return lists;
}

void sr_thread_list_follow(struct sr_thread_list *thread_list, const struct sr_event *event) {
    thread_list->looked = event == NULL || touch_watchers(thread_list, event);
    if (thread_list->looked)
        read_list(thread_list, event == NULL);
    for (size_t i = 0; i < thread_list->present.count; i++) {
        struct sr_member *member = present_member(thread_list, i);
        if (!member->touched && !sr_chain_is_unsettled(&member->chain))
            continue;
        member->touched = false;
        thread_list->looked = true;
        sr_chain_look(&member->chain, thread_list->object_index, &thread_list->watches, event);
        write_strand(thread_list, member);
    }
}

void sr_thread_list_release(struct sr_thread_list *thread_list) {
    for (size_t i = 0; i < thread_list->present.count; i++) {
        struct sr_member *member = present_member(thread_list, i);
        if (member->has_unproven)
            sr_strand_set_stack(&truth_of(thread_list)->strands.items[member->strand],
                                member->unproven);
        sr_chain_release(&member->chain, NULL);
    }
    SR_RELEASE(thread_list->members);
    SR_RELEASE(thread_list->present);
    SR_RELEASE(thread_list->interpreters);
    sr_address_map_release(&thread_list->watches);
}
