#include "cpython/record/chain.h"

/* The depth that is watched for a word of the thread state, which is above every frame. */
#define NO_DEPTH UINT32_MAX

static const struct sr_chain_link no_link = {.top = SR_NO_INDEX};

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

static void watch_cframe(const struct look *look, uint64_t cframe) {
    watch(look, cframe, SR_CFRAME_PREVIOUS, NO_DEPTH);
    watch(look, cframe, SR_CFRAME_CURRENT_FRAME, NO_DEPTH);
}

static uint64_t find_current_frame(const struct look *look, const struct sr_event *event) {
    uint64_t thread = look->chain->thread;
    struct sr_cframes *cframes = &look->chain->cframes;
    if (sr_layout_has(look->decoder->layout, SR_THREAD_CURRENT_FRAME))
        return watch_thread_field(look, thread, SR_THREAD_CURRENT_FRAME);
    uint64_t cframe = watch_thread_field(look, thread, SR_THREAD_CFRAME);
    if (cframe != cframes->current)
        sr_cframes_follow(cframes, look->object_index, thread, look->chain->linked);
    else if (event != NULL && event->kind == SR_EVENT_STORE)
        sr_cframes_note_store(cframes, look->object_index, event);
    watch_cframe(look, cframe);
    return cframe == 0 ? 0 : sr_decoder_field(look->decoder, cframe, SR_CFRAME_CURRENT_FRAME);
}

static void restart_cframes(const struct look *look) {
    struct sr_cframes *cframes = &look->chain->cframes;
    if (!sr_layout_has(look->decoder->layout, SR_THREAD_CFRAME))
        return;
    sr_cframes_restart(cframes, look->object_index, look->chain->thread);
    for (size_t i = 0; i < cframes->objects.count; i++)
        watch_cframe(
            look, look->object_index->timeline->objects.items[cframes->objects.items[i]].address);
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

static bool is_on_data_stack(const struct sr_decoded_frame *frame) {
    return frame->code != 0 && frame->generator == 0;
}

static bool has_run(const struct sr_decoded_frame *frame) {
    return is_on_data_stack(frame) && frame->index > frame->first_traceable;
}

static bool runs_leaf(const struct look *look, const struct sr_event *event) {
    if (event == NULL || look->count == 0)
        return false;
    const struct sr_decoded_frame *leaf = frame_at(look, look->count - 1);
    return event->address == word_of_field(look, leaf->address, SR_FRAME_INSTRUCTION) &&
           event->size == SR_WORD && leaf->code != 0 && leaf->index > leaf->first_traceable &&
           !leaf->halfway;
}

/* A yield can cut a chain short of its entry from C, and so does greenlet before it parks one.
 * Only the generators that a throw() is passing through can lie below the first entry. */
static bool is_rooted(const struct look *look) {
    size_t depth = 0;
    while (depth < look->count && !frame_at(look, depth)->from_c &&
           frame_at(look, depth)->generator != 0)
        depth++;
    return look->count == 0 || (depth < look->count && frame_at(look, depth)->from_c);
}

/* Garbage can pass for a pop: in a cframe that is not yet filled, and in one that the C stack of
 * the next greenlet has overwritten. Only leaving a cframe pops what was entered from C. */
static bool is_real_pop(const struct look *look) {
    const struct sr_followed_chain *chain = look->chain;
    const struct sr_decoded_frame *popped = &chain->links.items[chain->real - 1].frame;
    if (chain->cframes.entering)
        return false;
    return chain->cframes.current == 0 || chain->cframes.current != chain->real_cframe ||
           (look->count + 1 == chain->real && (!popped->from_c || popped->generator != 0));
}

static bool follows_from_last_stack(const struct look *look) {
    const struct sr_followed_chain *chain = look->chain;
    if (!chain->known)
        return is_rooted(look);
    size_t survivors = count_survivors(look, chain->real);
    if (survivors == look->count)
        return survivors == chain->real || is_real_pop(look);
    /* A generator that is resumed is the leaf. Below that, it is the end of a stale link. */
    for (size_t depth = survivors; depth < look->count; depth++)
        if (has_run(frame_at(look, depth)) ||
            (frame_at(look, depth)->generator != 0 && depth + 1 < look->count))
            return false;
    /* throw() links a generator with no entry below it, before it marks it as running. */
    return survivors == chain->real &&
           (survivors > 0 || is_rooted(look) || frame_at(look, 0)->halfway);
}

static bool lies_in_data_stack(const struct look *look, const struct sr_decoded_frame *frame) {
    return sr_datastack_holds(&look->chain->datastack, look->decoder, frame->address);
}

/* A greenlet switch replaces the chain and the data stack, in several stores and in any order. It
 * is over when the data stack has the frames of this chain, and not those of the last stack. */
static bool ends_switch(const struct look *look) {
    const struct sr_followed_chain *chain = look->chain;
    const struct sr_chain_link *old = chain->links.items;
    size_t old_top = chain->real, top = look->count;
    while (old_top > 0 && !is_on_data_stack(&old[old_top - 1].frame))
        old_top--;
    if (!is_rooted(look) || (old_top > 0 && lies_in_data_stack(look, &old[old_top - 1].frame)))
        return false;
    while (top > 0 && !is_on_data_stack(frame_at(look, top - 1)))
        top--;
    if (top > 0 && !lies_in_data_stack(look, frame_at(look, top - 1)))
        return false;
    if (old_top > 0)
        return true;
    /* The last stack had at most generators, so it left no trace in the data stack. */
    if (look->count == 0)
        return sr_datastack_is_empty(&chain->datastack, look->decoder) &&
               sr_cframes_at_bottom(&chain->cframes, look->decoder);
    size_t survivors = count_survivors(look, chain->real);
    for (size_t depth = 0; depth < look->count; depth++) {
        const struct sr_decoded_frame *frame = frame_at(look, depth);
        if (has_run(frame) || (frame->generator != 0 && !frame->halfway))
            return depth >= survivors;
    }
    return false;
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
    int32_t line = sr_object_index_line(look->object_index, frame, code);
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
    if (unseen && is_on_data_stack(frame))
        sr_datastack_adopt(&look->chain->datastack, object);
    return object;
}

static struct sr_chain_link make_link(const struct look *look, size_t depth, bool survives) {
    struct sr_followed_chain *chain = look->chain;
    const struct sr_decoded_frame *frame = frame_at(look, depth);
    const struct sr_chain_link *under = depth == 0 ? &no_link : &chain->links.items[depth - 1];
    uint32_t code =
        frame->code == 0 ? SR_NO_INDEX : sr_object_index_note_code(look->object_index, frame->code);
    struct sr_chain_link link = {.frame = *frame, .below = under->top};
    /* A frame that becomes a generator is popped, and so buried, while it is still linked. */
    link.object = survives ? chain->links.items[depth].object : note_frame(look, frame, code);
    sr_object_index_note_frame_object(look->object_index, frame, code);
    /* C code may run above a frame that is half pushed or half popped, for as long as it likes. */
    if (is_on_data_stack(frame))
        link.stack_end = frame->address + frame->size;
    else if (!frame->from_c)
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

/* On a thread with no frame, throw() links generators before there is an entry. Until then the
 * memory is that of a chain which a yield or greenlet has cut. */
static bool has_entry(const struct sr_followed_chain *chain) {
    for (size_t depth = 0; depth < chain->links.count; depth++)
        if (chain->links.items[depth].frame.from_c)
            return true;
    return chain->links.count == 0;
}

static enum sr_chain_state settle(const struct look *look, bool chunks_agree) {
    struct sr_followed_chain *chain = look->chain;
    struct sr_cframes *cframes = &chain->cframes;
    const struct sr_chain_link *leaf = chain->links.count == 0 ? &no_link : &SR_LAST(chain->links);
    bool hidden = leaf->frame.code != 0 && !sr_decoder_is_complete(&leaf->frame);
    chain->leaf = leaf->top;
    /* A cframe that is not filled may lead to the entry frame of an earlier call. */
    bool unproven = hidden || (cframes->entering && leaf->frame.code == 0);
    if (unproven && chain->links.count > chain->real)
        return SR_CHAIN_STARTING;
    if (chain->links.count >= chain->real + 2 && leaf[-1].frame.code == 0)
        chain->entry_passed = leaf[-1].top;
    cframes->entering &= chain->links.count == chain->real;
    chain->real = chain->intact = chain->links.count;
    chain->real_cframe = cframes->current;
    chain->known = true;
    bool half_pushed = leaf == &no_link
                           ? !sr_datastack_is_empty(&chain->datastack, look->decoder)
                           : leaf->stack_end != 0 && leaf->stack_end != chain->datastack.top;
    /* 3.11 lists a thread state, ids and all, before it gives it a cframe. */
    bool cframe_whole =
        !sr_layout_has(look->decoder->layout, SR_THREAD_CFRAME) ||
        (cframes->current != 0 && !cframes->entering && sr_cframes_are_linked(cframes));
    return hidden || half_pushed || !has_entry(chain) || leaf->frame.halfway || !cframe_whole ||
                   !chunks_agree
               ? SR_CHAIN_BUSY
               : SR_CHAIN_AT_REST;
}

void sr_chain_look(struct sr_followed_chain *chain, struct sr_object_index *object_index,
                   struct sr_address_map *watches, const struct sr_event *event) {
    struct look look = {chain, object_index, &object_index->decoder, watches, 0, 0};
    if (chain->linked == 0) {
        chain->linked = chain->datastack.changed = sr_object_index_now(object_index);
        restart_cframes(&look);
    }
    watch(&look, chain->thread, SR_THREAD_CHUNK, NO_DEPTH);
    watch(&look, chain->thread, SR_THREAD_TOP, NO_DEPTH);
    watch(&look, chain->thread, SR_THREAD_LIMIT, NO_DEPTH);
    chain->entry_passed = SR_NO_INDEX;
    bool chunks_agree = sr_datastack_follow(&chain->datastack, object_index, chain->thread);
    uint64_t current = find_current_frame(&look, event);
    bool walked = walk(&look, current);
    chain->relinked = chain->state == SR_CHAIN_STARTING &&
                      SR_LAST(chain->links).frame.address == current &&
                      SR_LAST(chain->links).frame.previous !=
                          sr_decoder_field(look.decoder, current, SR_FRAME_PREVIOUS);
    bool follows = walked && follows_from_last_stack(&look);
    bool doubtful = walked && (!follows || !sr_cframes_are_linked(&chain->cframes));
    /* A leaf that runs is real whatever came before, as when the window opened on a mess. */
    bool arrived = doubtful && (runs_leaf(&look, event) || (chunks_agree && ends_switch(&look)));
    if (!follows && !arrived) {
        chain->moved = true;
        chain->state = SR_CHAIN_BROKEN;
        return;
    }
    if (arrived) {
        restart_cframes(&look);
        chain->real = look.count;
    }
    chain->cframes.entering = chain->cframes.entering && !runs_leaf(&look, event);
    relink(&look);
    chain->state = settle(&look, chunks_agree);
}

void sr_chain_release(struct sr_followed_chain *chain, struct sr_object_index *object_index) {
    for (size_t i = 0; object_index != NULL && i < chain->links.count; i++)
        if (chain->links.items[i].frame.generator == 0)
            sr_object_index_mark_dead(object_index, chain->links.items[i].object);
    sr_cframes_release(&chain->cframes, object_index);
    sr_datastack_release(&chain->datastack, object_index);
    SR_RELEASE(chain->links);
    SR_RELEASE(chain->fresh);
}
