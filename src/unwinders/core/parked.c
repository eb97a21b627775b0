#include "unwinders/core/parked.h"

#include "bugs/bugs.h"
#include "unwinders/core/linetable.h"

enum {
    MOST_STACK_SLOTS = 1 << 20,
    RESUME_AFTER_DELEGATING = 2, /* and 3: RESUME's argument after a `yield from` and an `await` */
};

enum phase { CREATED, SUSPENDED, DELEGATING, EXECUTING, FINISHED };

/* Up to 3.12 the state does not tell SUSPENDED from DELEGATING. */
static enum phase phase_of(const struct sr_layout *layout, uint64_t state_byte) {
    int state = state_byte < 0x80 ? (int)state_byte : (int)state_byte - 0x100;
    if (sr_layout_traits(layout)->generator_states == SR_STATES_FROM_ZERO)
        return state == 0   ? CREATED
               : state == 1 ? SUSPENDED
               : state == 4 ? EXECUTING
               : state >= 5 ? FINISHED
                            : DELEGATING;
    if (state >= 0)
        return state == 0 ? EXECUTING : FINISHED;
    if (sr_layout_traits(layout)->generator_states == SR_STATES_TWO_SUSPENDED)
        return state == -1 ? DELEGATING : state == -2 ? SUSPENDED : CREATED;
    return state == -1 ? SUSPENDED : CREATED;
}

static bool add_frame(struct sr_walker *walker, uint64_t address, struct sr_view *frame,
                      struct sr_link *link) {
    if (!sr_view_whole(&walker->reader, SR_KIND_FRAME, address, frame) ||
        !sr_frame_decode(&walker->reader, &walker->codes, frame, link))
        return false;
    struct sr_link *added = SR_VECTOR_PUSH(&walker->reader.heap, walker->links);
    link->entered_from_c = false; /* its C stack is gone */
    if (added != NULL)
        *added = *link;
    return added != NULL;
}

static bool find_whether_delegating(struct sr_reader *reader, const struct sr_link *link,
                                    enum phase *phase) {
    if (*phase != SUSPENDED ||
        sr_layout_traits(&reader->layout)->generator_states != SR_STATES_ONE_SUSPENDED)
        return true;
    uint64_t next_argument = link->bytecode + (uint64_t)(link->index + 1) * SR_CODE_UNIT + 1;
    const uint8_t *argument = sr_take_block(reader, SR_KIND_CODE, next_argument, 1);
    if (argument != NULL && *argument >= RESUME_AFTER_DELEGATING)
        *phase = DELEGATING;
    return argument != NULL;
}

/* The awaited object is on top of the value stack, and from 3.15 one below that. */
static bool read_awaited(struct sr_reader *reader, const struct sr_view *frame, uint64_t *awaited) {
    uint64_t slots = frame->address + reader->layout.at[SR_FRAME_LOCALSPLUS];
    int64_t depth =
        sr_layout_has(&reader->layout, SR_FRAME_STACKTOP)
            ? (int32_t)sr_take(reader, frame, SR_FRAME_STACKTOP)
            : (int64_t)(sr_take(reader, frame, SR_FRAME_STACKPOINTER) - slots) / SR_WORD;
    int64_t from_top = sr_layout_traits(&reader->layout)->awaited_from_top;
    if (!SR_BUG(VALUE_STACK_UNBOUNDED) && (depth < from_top || depth > MOST_STACK_SLOTS))
        return false;
    int64_t first = depth > from_top ? depth - from_top : 0;
    const uint8_t *top = sr_take_block(reader, SR_KIND_AWAITED, slots + (uint64_t)first * SR_WORD,
                                       (size_t)(depth - first) * SR_WORD);
    if (top != NULL)
        *awaited = sr_load(top + (depth - from_top - first) * SR_WORD, SR_WORD) & ~SR_TAG_BITS;
    return top != NULL;
}

/* Adds the frame of a generator, and sets *next to what it awaits or to 0. */
static enum sr_parked add_generator(struct sr_walker *walker, uint64_t generator, uint64_t *next) {
    struct sr_reader *reader = &walker->reader;
    uint64_t state;
    *next = 0;
    if (!sr_fetch(reader, generator, SR_GENERATOR_STATE, &state))
        return SR_PARKED_UNREADABLE;
    enum phase phase = phase_of(&reader->layout, state);
    if (phase == EXECUTING || phase == FINISHED)
        return phase == EXECUTING ? SR_PARKED_RUNNING : SR_PARKED_FINISHED;
    struct sr_view frame;
    struct sr_link link;
    bool readable =
        add_frame(walker, generator + reader->layout.at[SR_GENERATOR_FRAME], &frame, &link) &&
        link.owner == SR_OWNER_GENERATOR && find_whether_delegating(reader, &link, &phase) &&
        (phase != DELEGATING || read_awaited(reader, &frame, next));
    return readable ? SR_PARKED_READ : SR_PARKED_UNREADABLE;
}

static enum sr_parked follow_awaitable(struct sr_walker *walker, struct sr_objects *objects,
                                       uint64_t *object) {
    switch (sr_class_of(objects, *object)) {
    case SR_CLASS_UNREADABLE:
    case SR_CLASS_NONE: /* what a task sends is pushed before its coroutine's state changes */
        return SR_PARKED_UNREADABLE;
    case SR_CLASS_GENERATOR:
        return add_generator(walker, *object, object);
    case SR_CLASS_WRAPPER:
        return sr_fetch_word(&walker->reader, *object + walker->reader.layout.at[SR_OBJECT_SIZE],
                             object)
                   ? SR_PARKED_READ
                   : SR_PARKED_UNREADABLE;
    default:
        *object = 0; /* a future, or a coroutine that is not written in Python */
        return SR_PARKED_READ;
    }
}

static void reverse_links(sr_links *links, size_t first) {
    for (size_t end = links->count; first + 1 < end; first++, end--) {
        struct sr_link link = links->items[first];
        links->items[first] = links->items[end - 1];
        links->items[end - 1] = link;
    }
}

enum sr_parked sr_parked_read_coroutine(struct sr_walker *walker, struct sr_objects *objects,
                                        uint64_t coroutine, size_t most_frames, uint64_t *root) {
    size_t first = walker->links.count;
    struct sr_cycle_guard ring = {0};
    for (uint64_t object = coroutine; object != 0;) {
        if (!SR_BUG(AWAIT_CHAIN_RECURSION) &&
            (sr_cycle_closes(&ring, object) || walker->links.count - first > most_frames))
            return SR_PARKED_UNREADABLE;
        bool is_root = walker->links.count == first;
        if (is_root)
            *root = object;
        enum sr_parked outcome = follow_awaitable(walker, objects, &object);
        /* Under a suspended coroutine, everything is suspended. */
        if (outcome != SR_PARKED_READ)
            return is_root ? outcome : SR_PARKED_UNREADABLE;
    }
    reverse_links(&walker->links, first);
    return coroutine == 0 ? SR_PARKED_FINISHED : SR_PARKED_READ;
}

enum sr_parked sr_parked_read_greenlet(struct sr_walker *walker, uint64_t frame_object,
                                       size_t most_frames) {
    size_t first = walker->links.count;
    struct sr_cycle_guard ring = {0};
    struct sr_view frame;
    struct sr_link link;
    if (!sr_fetch(&walker->reader, frame_object, SR_FRAME_OBJECT_FRAME, &link.previous))
        return SR_PARKED_UNREADABLE;
    while (link.previous != 0)
        if (sr_cycle_closes(&ring, link.previous) || walker->links.count - first > most_frames ||
            !add_frame(walker, link.previous, &frame, &link))
            return SR_PARKED_UNREADABLE;
    return SR_PARKED_READ;
}
