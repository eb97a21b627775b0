#include "cpython/record/thread_list.h"

enum { WORD = 8, MOST_LISTED = 1 << 16 };

#define LISTS_WATCH UINT64_MAX

static struct sr_truth *truth_of(const struct sr_roster *roster) {
    return &roster->census->timeline->truth;
}

static struct sr_member *present_member(const struct sr_roster *roster, size_t position) {
    return &roster->members.items[roster->present.items[position]];
}

/* The instant before the latest event. An operation that is under way as the window opens began
 * before it. */
static sr_instant just_before(const struct sr_roster *roster) {
    return sr_census_now(roster->census) - 1;
}

static void begin_operation(struct sr_roster *roster, struct sr_member *member) {
    if (!member->busy)
        sr_strand_begin(&truth_of(roster)->strands.items[member->strand], just_before(roster));
    member->busy = true;
}

static void write_strand(struct sr_roster *roster, struct sr_member *member) {
    const struct sr_followed_chain *chain = &member->chain;
    if (member->strand == SR_NO_INDEX)
        return;
    struct sr_strand *strand = &truth_of(roster)->strands.items[member->strand];
    if (!member->busy && chain->state == SR_CHAIN_AT_REST && strand->stacks.count > 0 &&
        !chain->moved && SR_LAST(strand->stacks).leaf == chain->leaf)
        return;
    begin_operation(roster, member);
    bool stands = chain->state == SR_CHAIN_STARTING && chain->leaf == member->unproven;
    if (member->has_unproven && !chain->relinked && !stands)
        sr_strand_set_stack(strand, member->unproven);
    member->has_unproven = chain->state == SR_CHAIN_STARTING;
    member->unproven = chain->leaf;
    for (size_t i = 0; i < chain->arrivals.count; i++)
        sr_strand_set_stack(strand, chain->arrivals.items[i]);
    if (chain->state <= SR_CHAIN_BUSY)
        sr_strand_set_stack(strand, chain->leaf);
    if (chain->state == SR_CHAIN_AT_REST) {
        sr_strand_end(strand, sr_census_now(roster->census));
        member->busy = false;
    }
}

static void end_strand(struct sr_roster *roster, struct sr_member *member) {
    if (member->strand == SR_NO_INDEX)
        return;
    begin_operation(roster, member);
    sr_strand_end_and_vanish(&truth_of(roster)->strands.items[member->strand],
                             sr_census_now(roster->census));
    member->strand = SR_NO_INDEX;
    member->busy = member->has_unproven = false;
}

static uint64_t watch_field(struct sr_roster *roster, uint64_t structure, enum sr_field field) {
    const struct sr_frozen *frozen = &roster->census->frozen;
    sr_address_map_put(&roster->watches, (structure + frozen->layout->at[field]) / WORD * WORD,
                       LISTS_WATCH);
    return sr_frozen_field(frozen, structure, field);
}

/* A thread state takes its ids when its thread first runs. On 3.11 it has its creator's until then,
 * and is a second, empty strand of that thread. Returns whether both ids are of one thread. */
static bool follow_ids(struct sr_roster *roster, struct sr_member *member) {
    struct sr_truth *truth = truth_of(roster);
    uint64_t id = watch_field(roster, member->chain.thread, SR_THREAD_NATIVE_ID);
    uint64_t alias = watch_field(roster, member->chain.thread, SR_THREAD_PTHREAD);
    if (member->strand != SR_NO_INDEX && truth->strands.items[member->strand].id != id)
        end_strand(roster, member);
    if (member->strand == SR_NO_INDEX && id != 0) {
        member->strand = sr_truth_add_strand(truth, SR_STRAND_THREAD, id);
        member->touched = true;
    }
    if (member->strand == SR_NO_INDEX)
        return alias == 0;
    struct sr_strand *strand = &truth->strands.items[member->strand];
    strand->interpreter =
        (int64_t)sr_frozen_field(&roster->census->frozen, member->interpreter, SR_INTERPRETER_ID);
    if (strand->alias == 0)
        strand->alias = alias;
    return alias != 0 && strand->alias == alias;
}

/* What one walk of the lists found. */
struct roll {
    bool gained, disordered;
    SR_ARRAY(uint64_t) interpreters;
};

/* A state may lie inside its interpreter, and then is the one to name only if it is the younger. */
static void note_thread_state(struct sr_census *census, uint64_t thread, uint64_t interpreter) {
    const struct sr_layout *layout = census->frozen.layout;
    uint32_t outer = sr_census_find(census, SR_KIND_INTERPRETER, interpreter);
    uint32_t state =
        sr_census_note(census, SR_KIND_THREAD, thread, (size_t)layout->at[SR_THREAD_ALLOCATION],
                       census->timeline->objects.items[outer].life.first);
    bool has_cframe = sr_layout_has(layout, SR_THREAD_ROOT_CFRAME);
    enum sr_kind kind = has_cframe ? SR_KIND_CFRAME : SR_KIND_FRAME;
    enum sr_field part = has_cframe ? SR_THREAD_ROOT_CFRAME : SR_THREAD_BASE_FRAME_STORAGE;
    if (sr_layout_has(layout, part))
        sr_census_embed(census,
                        sr_census_note(census, kind, thread + layout->at[part],
                                       (size_t)layout->at[sr_kind_size_field(kind)], 0),
                        state);
}

static struct sr_member *enlist(struct sr_roster *roster, struct roll *roll, uint64_t thread,
                                uint64_t interpreter) {
    for (size_t i = 0; i < roster->present.count; i++)
        if (present_member(roster, i)->chain.thread == thread)
            return present_member(roster, i);
    uint32_t watcher = (uint32_t)roster->members.count;
    roll->gained = true;
    note_thread_state(roster->census, thread, interpreter);
    *SR_PUSH(roster->present) = watcher;
    *SR_PUSH(roster->members) = (struct sr_member){.chain = {.thread = thread, .watcher = watcher},
                                                   .interpreter = interpreter,
                                                   .strand = SR_NO_INDEX,
                                                   .touched = true};
    return &SR_LAST(roster->members);
}

static void call_threads(struct sr_roster *roster, struct roll *roll, uint64_t interpreter) {
    uint64_t thread = watch_field(roster, interpreter, SR_INTERPRETER_THREADS);
    for (uint64_t newer = 0; thread != 0;
         newer = thread, thread = watch_field(roster, thread, SR_THREAD_NEXT)) {
        struct sr_member *member = enlist(roster, roll, thread, interpreter);
        if (member->listed || roster->present.count > MOST_LISTED) {
            roll->disordered = true;
            return;
        }
        member->listed = true;
        bool initialized = watch_field(roster, thread, SR_THREAD_STATUS) & 1;
        roll->disordered |= !follow_ids(roster, member) || !initialized;
        roll->disordered |= watch_field(roster, thread, SR_THREAD_PREV) != newer;
        roll->disordered |= watch_field(roster, thread, SR_THREAD_INTERPRETER) != interpreter;
    }
}

static void call_interpreters(struct sr_roster *roster, struct roll *roll) {
    struct sr_census *census = roster->census;
    uint64_t runtime = census->timeline->runtime, last = 0;
    uint64_t interpreter = watch_field(roster, runtime, SR_RUNTIME_INTERPRETERS);
    for (; interpreter != 0 && roll->interpreters.count < MOST_LISTED;
         interpreter = watch_field(roster, interpreter, SR_INTERPRETER_NEXT)) {
        roll->gained |= sr_census_find(census, SR_KIND_INTERPRETER, interpreter) == SR_NO_INDEX;
        sr_census_note(census, SR_KIND_INTERPRETER, interpreter,
                       (size_t)census->frozen.layout->at[SR_INTERPRETER_SIZE], 0);
        *SR_PUSH(roll->interpreters) = last = interpreter;
        /* Only the main interpreter has id 0, and it is always the last. */
        roll->disordered |= (watch_field(roster, interpreter, SR_INTERPRETER_ID) == 0) !=
                            (interpreter == watch_field(roster, runtime, SR_RUNTIME_MAIN));
        call_threads(roster, roll, interpreter);
    }
    roll->disordered |= last == 0 || last != watch_field(roster, runtime, SR_RUNTIME_MAIN);
}

static void dismiss_unlisted(struct sr_roster *roster, const struct roll *roll) {
    struct sr_census *census = roster->census;
    size_t kept = 0;
    for (size_t i = 0; i < roster->present.count; i++) {
        struct sr_member *member = present_member(roster, i);
        if (member->listed) {
            roster->present.items[kept++] = roster->present.items[i];
            continue;
        }
        end_strand(roster, member);
        sr_chain_release(&member->chain, census);
        sr_census_bury(census, sr_census_find(census, SR_KIND_THREAD, member->chain.thread));
    }
    roster->present.count = kept;
    for (size_t i = 0; i < roster->interpreters.count; i++) {
        size_t j = 0;
        while (j < roll->interpreters.count &&
               roll->interpreters.items[j] != roster->interpreters.items[i])
            j++;
        if (j == roll->interpreters.count)
            sr_census_bury(
                census, sr_census_find(census, SR_KIND_INTERPRETER, roster->interpreters.items[i]));
    }
    roster->interpreters.count = 0;
    for (size_t i = 0; i < roll->interpreters.count; i++)
        *SR_PUSH(roster->interpreters) = roll->interpreters.items[i];
}

void sr_roster_note_edit(struct sr_roster *roster, bool *was_editing, bool editing, bool changed) {
    struct sr_truth *truth = truth_of(roster);
    if (!*was_editing && (editing || changed) && roster->editors++ == 0)
        *SR_PUSH(truth->list_operations) = (struct sr_period){just_before(roster), SR_FOREVER};
    if (!editing && (*was_editing || changed) && --roster->editors == 0)
        SR_LAST(truth->list_operations).last = sr_census_now(roster->census);
    *was_editing = editing;
}

/* A newcomer that is published before its `next` hides the others, which have not ended. */
static void call_roll(struct sr_roster *roster, bool first) {
    struct sr_truth *truth = truth_of(roster);
    struct roll roll = {0};
    size_t strands = truth->strands.count;
    for (size_t i = 0; i < roster->present.count; i++)
        present_member(roster, i)->listed = false;
    call_interpreters(roster, &roll);
    bool lost = roll.interpreters.count < roster->interpreters.count;
    for (size_t i = 0; i < roster->present.count; i++)
        lost |= !present_member(roster, i)->listed;
    roster->hiding = lost && roll.disordered && (roll.gained || roster->hiding);
    if (!roster->hiding)
        dismiss_unlisted(roster, &roll);
    bool changed = !first && (roll.gained || lost || strands != truth->strands.count);
    sr_roster_note_edit(roster, &roster->editing, roster->hiding || roll.disordered, changed);
    SR_RELEASE(roll.interpreters);
}

/* Returns whether the lists were touched. */
static bool touch_watchers(struct sr_roster *roster, const struct sr_event *event) {
    bool lists = false;
    if (event->kind != SR_EVENT_STORE || event->guarded)
        return false;
    for (uint64_t word = event->address / WORD * WORD; word < event->address + event->size;
         word += WORD) {
        uint64_t watch = sr_address_map_get(&roster->watches, word);
        lists |= watch == LISTS_WATCH;
        if (watch != 0 && watch != LISTS_WATCH) {
            roster->members.items[SR_WATCHER_OF(watch)].touched = true;
            sr_chain_touch(&roster->members.items[SR_WATCHER_OF(watch)].chain, watch);
        }
    }
    return lists;
}

void sr_roster_follow(struct sr_roster *roster, const struct sr_event *event) {
    if (event == NULL || touch_watchers(roster, event))
        call_roll(roster, event == NULL);
    for (size_t i = 0; i < roster->present.count; i++) {
        struct sr_member *member = present_member(roster, i);
        if (!member->touched && !sr_chain_is_wary(&member->chain))
            continue;
        member->touched = false;
        sr_chain_look(&member->chain, roster->census, &roster->watches, event);
        write_strand(roster, member);
    }
}

void sr_roster_release(struct sr_roster *roster) {
    for (size_t i = 0; i < roster->present.count; i++) {
        struct sr_member *member = present_member(roster, i);
        if (member->has_unproven)
            sr_strand_set_stack(&truth_of(roster)->strands.items[member->strand], member->unproven);
        sr_chain_release(&member->chain, NULL);
    }
    SR_RELEASE(roster->members);
    SR_RELEASE(roster->present);
    SR_RELEASE(roster->interpreters);
    sr_address_map_release(&roster->watches);
}
