#include "cpython/record/chain.h"

/* The depth that is watched for a word of the thread state, which is above every frame. */
#define NO_DEPTH UINT32_MAX

struct look {
    struct sr_followed_chain *chain;
    struct sr_object_index *object_index;
    const struct sr_decoder *decoder;
    struct sr_address_map *watches;
    size_t kept, count; /* the new chain is `kept` old links and then the fresh frames */
};

void sr_chain_touch(struct sr_followed_chain *chain, uint64_t watch) {
    chain->intact = SR_MIN(chain->intact, (size_t)(uint32_t)watch);
}

static uint64_t word_of_field(const struct look *look, uint64_t structure, enum sr_field field) {
    return (structure + look->decoder->layout->at[field]) / SR_WORD * SR_WORD;
}

static void watch(const struct look *look, uint64_t structure, enum sr_field field, size_t depth) {
    if (sr_layout_has(look->decoder->layout, field))
        sr_address_map_put(look->watches, word_of_field(look, structure, field),
                           SR_WATCH(look->chain->watcher, depth));
}

static uint64_t watch_thread_field(const struct look *look, uint64_t structure,
                                   enum sr_field field) {
    watch(look, structure, field, NO_DEPTH);
    return sr_decoder_field(look->decoder, structure, field);
}

static void follow_cframe(const struct look *look, uint64_t cframe) {
    struct sr_followed_chain *chain = look->chain;
    size_t size = (size_t)look->decoder->layout->at[SR_CFRAME_SIZE];
    bool seen = sr_object_index_find(look->object_index, SR_KIND_CFRAME, cframe) != SR_NO_INDEX;
    if (seen && chain->cframe != 0)
        sr_object_index_mark_dead(
            look->object_index,
            sr_object_index_find(look->object_index, SR_KIND_CFRAME, chain->cframe));
    /* 3.12 publishes a cframe before it writes anything there, and so do some builds of 3.11. */
    bool is_new = !seen && chain->known && chain->cframe != 0;
    bool filled = sr_decoder_field(look->decoder, cframe, SR_CFRAME_PREVIOUS) == chain->cframe;
    chain->entering =
        is_new && (!filled || sr_layout_traits(look->decoder->layout)->publishes_empty_cframe);
    chain->awaited_outer = is_new && !filled ? chain->cframe : 0;
    sr_instant earliest = filled ? chain->linked : sr_object_index_now(look->object_index) - 1;
    chain->cframe = cframe;
    while (cframe != 0 &&
           sr_object_index_find(look->object_index, SR_KIND_CFRAME, cframe) == SR_NO_INDEX) {
        sr_object_index_note(look->object_index, SR_KIND_CFRAME, cframe, size, earliest);
        cframe = chain->entering ? 0 : sr_decoder_field(look->decoder, cframe, SR_CFRAME_PREVIOUS);
    }
}

static uint64_t find_current_frame(const struct look *look) {
    uint64_t thread = look->chain->thread;
    if (sr_layout_has(look->decoder->layout, SR_THREAD_CURRENT_FRAME))
        return watch_thread_field(look, thread, SR_THREAD_CURRENT_FRAME);
    uint64_t cframe = watch_thread_field(look, thread, SR_THREAD_CFRAME);
    if (cframe != look->chain->cframe)
        follow_cframe(look, cframe);
    if (cframe != 0 && look->chain->awaited_outer != 0 &&
        watch_thread_field(look, cframe, SR_CFRAME_PREVIOUS) == look->chain->awaited_outer)
        look->chain->awaited_outer = 0;
    return cframe == 0 ? 0 : watch_thread_field(look, cframe, SR_CFRAME_CURRENT_FRAME);
}

/* How many intact links end with the frame at that address, or 0. */
static size_t count_intact_to(const struct look *look, uint64_t address) {
    const struct sr_followed_chain *chain = look->chain;
    size_t depth = (uint32_t)sr_address_map_get(look->watches,
                                                word_of_field(look, address, SR_FRAME_PREVIOUS));
    return depth < chain->intact && chain->links.items[depth].frame.address == address ? depth + 1
                                                                                       : 0;
}

/* Decodes frames from the leaf down to the part that has not changed. */
static bool walk(struct look *look, uint64_t address) {
    struct sr_followed_chain *chain = look->chain;
    chain->fresh.count = 0;
    while (address != 0 && (look->kept = count_intact_to(look, address)) == 0) {
        /* In a ring, the frame halfway down comes round again. */
        if (chain->fresh.count > 0 && chain->fresh.items[chain->fresh.count / 2].address == address)
            return false;
        if (!sr_decode_frame(look->decoder, address, SR_PUSH(chain->fresh)))
            return false;
        address = SR_LAST(chain->fresh).previous;
    }
    look->count = look->kept + chain->fresh.count;
    return true;
}

static const struct sr_decoded_frame *frame_at(const struct look *look, size_t depth) {
    if (depth < look->kept)
        return &look->chain->links.items[depth].frame;
    return &look->chain->fresh.items[look->count - 1 - depth];
}

static bool is_same_frame(const struct sr_decoded_frame *a, const struct sr_decoded_frame *b) {
    return a->address == b->address && a->code == b->code;
}

/* How many of the first `most` old links are still in the chain. */
static size_t count_survivors(const struct look *look, size_t most) {
    size_t count = look->kept;
    while (count < SR_MIN(look->count, most) &&
           is_same_frame(frame_at(look, count), &look->chain->links.items[count].frame))
        count++;
    return count;
}

static bool has_run(const struct sr_decoded_frame *frame) {
    return frame->code != 0 && frame->generator == 0 && frame->index > frame->first_traceable;
}

static bool runs_leaf(const struct look *look, const struct sr_event *event) {
    if (event == NULL || look->count == 0)
        return false;
    const struct sr_decoded_frame *leaf = frame_at(look, look->count - 1);
    return event->address == word_of_field(look, leaf->address, SR_FRAME_INSTRUCTION) &&
           event->size == SR_WORD && leaf->code != 0 && leaf->index > leaf->first_traceable &&
           !leaf->halfway;
}

static bool follows_from_last_stack(const struct look *look) {
    const struct sr_followed_chain *chain = look->chain;
    /* With no history, the one mess that shows is a chain that a yield has cut. */
    if (!chain->known)
        return look->count == 0 || frame_at(look, 0)->from_c || frame_at(look, 0)->generator == 0;
    size_t survivors = count_survivors(look, chain->real);
    /* Garbage can pass for a pop. A new greenlet has a new cframe too, but no data stack. */
    if (survivors == look->count)
        return !chain->entering || survivors == chain->real || chain->datastack.chunk == 0;
    for (size_t depth = survivors; depth < look->count; depth++)
        if (has_run(frame_at(look, depth)))
            return false;
    return survivors == chain->real;
}

static void watch_frame(const struct look *look, const struct sr_decoded_frame *frame,
                        size_t depth) {
    static const enum sr_field fields[] = {
        SR_FRAME_PREVIOUS, SR_FRAME_EXECUTABLE, SR_FRAME_INSTRUCTION, SR_FRAME_OWNER,
        SR_FRAME_IS_ENTRY, SR_FRAME_TLBC_INDEX, SR_FRAME_FRAME_OBJ};
    for (size_t i = 0; i < SR_COUNT_OF(fields); i++)
        watch(look, frame->address, fields[i], depth);
    if (frame->generator != 0)
        watch(look, frame->generator, SR_GENERATOR_STATE, depth);
}

/* `old` is what the same frame was before, or null. */
static void derive_truth(const struct look *look, struct sr_chain_link *link, uint32_t code,
                         const struct sr_chain_link *old) {
    struct sr_truth *truth = &look->object_index->timeline->truth;
    const struct sr_decoded_frame *frame = &link->frame;
    bool shown = sr_decoder_is_complete(frame);
    bool same_place =
        old != NULL && old->below == link->below && old->frame.from_c == frame->from_c;
    bool was_shown = old != NULL && sr_decoder_is_complete(&old->frame);
    uint32_t caller = link->below;
    if (same_place)
        caller = was_shown ? truth->frames.items[old->top].caller : old->top;
    else if (frame->from_c)
        caller = sr_truth_add_native(truth, link->below);
    link->top = caller;
    if (!shown)
        return;
    int32_t line = sr_decoder_line(look->decoder, frame->code, frame->index);
    link->activation = was_shown ? old->activation : (uint32_t)truth->frames.count;
    link->top = same_place && was_shown && truth->frames.items[old->top].line == line
                    ? old->top
                    : sr_truth_add_frame(
                          truth, (struct sr_true_frame){caller, code, line, link->activation});
}

static uint32_t note_frame(const struct look *look, const struct sr_decoded_frame *frame,
                           uint32_t code) {
    bool unseen =
        sr_object_index_find(look->object_index, SR_KIND_FRAME, frame->address) == SR_NO_INDEX;
    uint32_t object =
        sr_object_index_note_frame(look->object_index, frame, code, look->chain->linked);
    if (unseen && frame->code != 0 && frame->generator == 0)
        sr_datastack_adopt(&look->chain->datastack, object);
    return object;
}

static struct sr_chain_link make_link(const struct look *look, size_t depth, bool survives) {
    struct sr_followed_chain *chain = look->chain;
    const struct sr_decoded_frame *frame = frame_at(look, depth);
    const struct sr_chain_link *under = depth == 0 ? NULL : &chain->links.items[depth - 1];
    uint32_t code =
        frame->code == 0 ? SR_NO_INDEX : sr_object_index_note_code(look->object_index, frame->code);
    struct sr_chain_link link = {.frame = *frame,
                                 .below = under == NULL ? SR_NO_INDEX : under->top};
    /* A frame that becomes a generator is popped, and so buried, while it is still linked. */
    link.object = survives ? chain->links.items[depth].object : note_frame(look, frame, code);
    sr_object_index_note_frame_object(look->object_index, frame, code);
    /* C code may run above a frame that is half pushed or half popped, for as long as it likes. */
    if (frame->code != 0 && frame->generator == 0)
        link.stack_end = frame->address + frame->size;
    else if (under != NULL && !frame->from_c)
        link.stack_end = under->stack_end;
    derive_truth(look, &link, code, survives ? &chain->links.items[depth] : NULL);
    watch_frame(look, frame, depth);
    return link;
}

static void relink(const struct look *look) {
    struct sr_followed_chain *chain = look->chain;
    size_t survivors = count_survivors(look, chain->links.count);
    chain->moved = survivors != chain->links.count || survivors != look->count;
    bool restructured = chain->moved;
    for (size_t depth = survivors; depth < chain->links.count; depth++)
        if (chain->links.items[depth].frame.code == 0)
            sr_object_index_mark_dead(look->object_index, chain->links.items[depth].object);
    SR_RESERVE(chain->links, look->count);
    for (size_t depth = look->kept; depth < look->count; depth++) {
        struct sr_chain_link link = make_link(look, depth, depth < survivors);
        chain->moved |=
            depth < survivors && link.frame.index != chain->links.items[depth].frame.index;
        chain->links.items[depth] = link;
    }
    chain->links.count = look->count;
    if (restructured)
        chain->linked = sr_object_index_now(look->object_index);
}

static bool is_same_place(const struct sr_decoded_frame *a, const struct sr_decoded_frame *b) {
    return is_same_frame(a, b) && a->index == b->index;
}

static void note_stray(const struct look *look) {
    struct sr_followed_chain *chain = look->chain;
    const struct sr_decoded_frame *leaf = frame_at(look, look->count - 1);
    if (chain->strays.count == 0 || !is_same_place(leaf, &SR_LAST(chain->strays)))
        *SR_PUSH(chain->strays) = *leaf;
}

/* The depth of the first stray leaf that is in the chain. */
static size_t find_landing(const struct sr_followed_chain *chain) {
    for (size_t i = 0; i < chain->strays.count; i++)
        for (size_t depth = chain->links.count; depth-- > 0;)
            if (is_same_place(&chain->strays.items[i], &chain->links.items[depth].frame))
                return depth;
    return chain->links.count - 1;
}

/* The chain that is now seen to run was already true before its leaf moved. So was the one that a
 * switch landed on, if a hook has since been called above it. */
static void arrive(const struct look *look) {
    struct sr_followed_chain *chain = look->chain;
    struct sr_decoded_frame *leaf = &chain->fresh.items[0];
    if (chain->strays.count == 0 || chain->fresh.count == 0 ||
        !is_same_frame(leaf, &SR_LAST(chain->strays)))
        return;
    struct sr_decoded_frame moved = *leaf;
    *leaf = SR_LAST(chain->strays);
    relink(look);
    for (size_t depth = find_landing(chain); depth < chain->links.count; depth++)
        *SR_PUSH(chain->arrivals) = chain->links.items[depth].top;
    *leaf = moved;
}

static enum sr_chain_state settle(struct sr_followed_chain *chain, bool state_is_whole) {
    static const struct sr_chain_link idle = {.top = SR_NO_INDEX};
    const struct sr_chain_link *leaf = chain->links.count == 0 ? &idle : &SR_LAST(chain->links);
    bool hidden = leaf->frame.code != 0 && !sr_decoder_is_complete(&leaf->frame);
    chain->leaf = leaf->top;
    if (hidden && chain->links.count > chain->real)
        return SR_CHAIN_STARTING;
    chain->entering &=
        chain->datastack.chunk != 0 && (leaf->frame.code == 0 || chain->links.count == chain->real);
    chain->real = chain->intact = chain->links.count;
    chain->known = true;
    bool half_pushed = leaf == &idle
                           ? chain->datastack.frames.count > 0
                           : leaf->stack_end != 0 && leaf->stack_end != chain->datastack.top;
    return hidden || half_pushed || leaf->frame.halfway || chain->entering || !state_is_whole
               ? SR_CHAIN_BUSY
               : SR_CHAIN_AT_REST;
}

void sr_chain_look(struct sr_followed_chain *chain, struct sr_object_index *object_index,
                   struct sr_address_map *watches, const struct sr_event *event) {
    struct look look = {chain, object_index, &object_index->decoder, watches, 0, 0};
    if (chain->linked == 0)
        chain->linked = chain->datastack.changed = sr_object_index_now(object_index);
    watch(&look, chain->thread, SR_THREAD_CHUNK, NO_DEPTH);
    watch(&look, chain->thread, SR_THREAD_TOP, NO_DEPTH);
    watch(&look, chain->thread, SR_THREAD_LIMIT, NO_DEPTH);
    bool chunks_agree = sr_datastack_follow(&chain->datastack, object_index, chain->thread);
    uint64_t current = find_current_frame(&look);
    bool walked = walk(&look, current);
    chain->relinked = chain->state == SR_CHAIN_STARTING &&
                      SR_LAST(chain->links).frame.address == current &&
                      SR_LAST(chain->links).frame.previous !=
                          sr_decoder_field(look.decoder, current, SR_FRAME_PREVIOUS);
    bool follows = walked && follows_from_last_stack(&look);
    bool running = walked && runs_leaf(&look, event);
    chain->arrivals.count = 0;
    if (!follows && !running) {
        if (walked && look.count > 0)
            note_stray(&look);
        chain->moved = true;
        chain->state = SR_CHAIN_BROKEN;
        return;
    }
    if (!follows)
        arrive(&look);
    chain->strays.count = 0;
    chain->entering &= !running;
    /* A greenlet's cframe leads elsewhere for good. */
    if (running || chain->datastack.chunk == 0)
        chain->awaited_outer = 0;
    relink(&look);
    /* 3.11 lists a thread state, ids and all, before it gives it a cframe. */
    bool whole = chain->cframe != 0 || !sr_layout_has(look.decoder->layout, SR_THREAD_CFRAME);
    chain->state = settle(chain, chunks_agree && whole && chain->awaited_outer == 0);
}

void sr_chain_release(struct sr_followed_chain *chain, struct sr_object_index *object_index) {
    for (size_t i = 0; object_index != NULL && i < chain->links.count; i++)
        if (chain->links.items[i].frame.generator == 0)
            sr_object_index_mark_dead(object_index, chain->links.items[i].object);
    if (object_index != NULL)
        sr_object_index_mark_dead(
            object_index, sr_object_index_find(object_index, SR_KIND_CFRAME, chain->cframe));
    sr_datastack_release(&chain->datastack, object_index);
    SR_RELEASE(chain->links);
    SR_RELEASE(chain->fresh);
    SR_RELEASE(chain->strays);
    SR_RELEASE(chain->arrivals);
}
