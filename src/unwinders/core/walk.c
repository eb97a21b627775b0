#include "unwinders/core/walk.h"

#include "bugs/bugs.h"
#include "unwinders/core/bypass.h"

struct walk {
    struct sr_walker *walker;
    struct sr_reader *reader;
    struct sr_chain *chain;
    uint64_t leaf, top, base_frame;
    size_t frames_left;
    bool at_anchor;
    /* Up to 3.12: the frame that the newest cframe was entered from, until the walk meets it. */
    bool seeking_outer_frame;
    uint64_t outer_frame;
    struct sr_bypass_search bypass;
};

static struct sr_link *last_link(const struct walk *walk) {
    sr_links *links = &walk->walker->links;
    return links->count > walk->chain->first_link ? &links->items[links->count - 1] : NULL;
}

/* Only the root cframe has no current frame, and the one that a greenlet starts on above it. */
static bool is_bottom_cframe(struct walk *walk, uint64_t address, uint64_t root) {
    uint64_t outer;
    return address == root ||
           (sr_fetch(walk->reader, address, SR_CFRAME_PREVIOUS, &outer) && outer == root);
}

/* A cframe is published before it is filled, so both its words may be stack garbage. The real
 * one leads to an entry whose caller is the current frame of the cframe before. */
static bool read_cframes(struct walk *walk, uint64_t address, uint64_t root) {
    struct sr_view cframe;
    if (!sr_view_whole(walk->reader, SR_KIND_CFRAME, address, &cframe))
        return false;
    walk->leaf = sr_take(walk->reader, &cframe, SR_CFRAME_CURRENT_FRAME);
    uint64_t outer = sr_take(walk->reader, &cframe, SR_CFRAME_PREVIOUS);
    if (address == root || SR_BUG(CFRAME_UNFILLED))
        return true;
    /* A greenlet has a cframe of its own, which has no frame while it runs only C. */
    if (walk->leaf == 0)
        return outer == root && sr_chunks_are_empty(&walk->walker->chunks, walk->reader, walk->top);
    walk->seeking_outer_frame = true;
    return sr_fetch(walk->reader, outer, SR_CFRAME_CURRENT_FRAME, &walk->outer_frame) &&
           (walk->outer_frame != 0 || is_bottom_cframe(walk, outer, root));
}

static bool find_leaf(struct walk *walk, const struct sr_view *thread) {
    struct sr_reader *reader = walk->reader;
    if (sr_layout_has(&reader->layout, SR_THREAD_BASE_FRAME))
        walk->base_frame = sr_peek(reader, thread, SR_THREAD_BASE_FRAME);
    walk->top = sr_take(reader, thread, SR_THREAD_TOP);
    uint64_t chunk = sr_take(reader, thread, SR_THREAD_CHUNK);
    /* Then the leaf is the only frame to read, and the anchor shows that it is alive. */
    const struct sr_link *known = walk->chain->plan.known;
    walk->at_anchor = reader->ahead.active && known != NULL &&
                      known->address == sr_peek(reader, thread, SR_THREAD_CURRENT_FRAME);
    if (!sr_chunks_start(&walk->walker->chunks, reader, walk->at_anchor ? 0 : chunk, walk->top))
        return false;
    if (sr_layout_has(&reader->layout, SR_THREAD_CFRAME))
        return read_cframes(walk, sr_take(reader, thread, SR_THREAD_CFRAME),
                            thread->address + reader->layout.at[SR_THREAD_ROOT_CFRAME]);
    walk->leaf = sr_take(reader, thread, SR_THREAD_CURRENT_FRAME);
    return !(SR_BUG(BASE_FRAME_FIRST) && walk->leaf != 0 && walk->leaf == walk->base_frame);
}

static bool view_frame(struct walk *walk, uint64_t address, struct sr_view *frame) {
    if (sr_chunks_find_frame(&walk->walker->chunks, walk->reader, address, frame))
        return true;
    if (SR_BUG(REMOTE_POINTER_FOLLOWED)) {
        *frame =
            (struct sr_view){address, (const uint8_t *)address, 0}; // NOLINT(result-no-int-to-ptr)
        return true;
    }
    return sr_view_whole(walk->reader, SR_KIND_FRAME, address, frame);
}

/* Up to 3.13 a popped frame looks alive. Only its place gives it away. */
static bool is_on_data_stack(struct walk *walk, uint64_t address) {
    struct sr_chunks *chunks = &walk->walker->chunks;
    if (sr_chunk_holds(&chunks->newest, address))
        return address < walk->top;
    return sr_chunks_reach(chunks, walk->reader, address);
}

static bool is_plausible(struct walk *walk, const struct sr_link *link,
                         const struct sr_link *callee) {
    if (link->code == NULL)
        return !(SR_BUG(NATIVE_FRAME_FIRST) && callee == NULL && link->address != walk->base_frame);
    /* Up to 3.12 a new frame can be published with its last occupant's `previous`. It is surely
     * linked once it has started, or has called into C. */
    if (sr_layout_traits(&walk->reader->layout)->may_publish_unlinked && !sr_frame_is_shown(link) &&
        (callee == NULL || !callee->entered_from_c))
        return false;
    return link->owner != SR_OWNER_THREAD || walk->at_anchor ||
           is_on_data_stack(walk, link->address);
}

static enum sr_stack_status add_link(struct walk *walk, const struct sr_link *link) {
    if (sr_frame_is_shown(link) && walk->frames_left-- == 0)
        return SR_STACK_CUT;
    struct sr_link *added = SR_VECTOR_PUSH(&walk->reader->heap, walk->walker->links);
    if (added == NULL)
        return SR_STACK_UNREADABLE;
    *added = *link;
    if (link->entered_from_c && link->previous == walk->outer_frame)
        walk->seeking_outer_frame = false;
    /* A stale link can lead through dead frames to an old entry that has the right caller. */
    return link->code == NULL && walk->seeking_outer_frame ? SR_STACK_UNREADABLE : SR_STACK_WHOLE;
}

static enum sr_stack_status add_known_callers(struct walk *walk) {
    const struct sr_anchor_plan *plan = &walk->chain->plan;
    sr_links *links = &walk->walker->links;
    size_t count = plan->known_count - 1;
    if (count <= walk->frames_left &&
        SR_VECTOR_RESERVE(&walk->reader->heap, *links, links->count + count)) {
        memcpy(links->items + links->count, plan->known + 1, count * sizeof *plan->known);
        links->count += count;
        return SR_STACK_WHOLE;
    }
    enum sr_stack_status status = SR_STACK_WHOLE;
    for (size_t i = 1; i <= count && status == SR_STACK_WHOLE; i++)
        status = add_link(walk, &plan->known[i]);
    return status;
}

/* A real chain starts with an entry from C, below which there are at most the generators that a
 * throw() is passing through. Any other was cut, by a yield or by greenlet. */
static bool ends_at_root(struct walk *walk) {
    const struct sr_link *root = last_link(walk);
    if (SR_BUG(CHAIN_CUT_BY_YIELD) && root != NULL && root->owner == SR_OWNER_GENERATOR) {
        sr_journal_waive(&walk->reader->journal, walk->reader->journal.account);
        return true;
    }
    size_t above = walk->walker->links.count - walk->chain->first_link;
    while (above-- > 1 && root->owner == SR_OWNER_GENERATOR && !root->entered_from_c)
        root--;
    return !walk->seeking_outer_frame && (root == NULL || root->entered_from_c);
}

static enum sr_stack_status follow_links(struct walk *walk) {
    const struct sr_link *known = walk->chain->plan.known;
    struct sr_cycle_guard ring = {0};
    struct sr_link link = {.previous = walk->leaf};
    for (uint64_t address; (address = link.previous) != 0;) {
        struct sr_view frame;
        walk->chain->last_address = address;
        if (sr_cycle_closes(&ring, address) || !view_frame(walk, address, &frame) ||
            !sr_frame_decode(walk->reader, &walk->walker->codes, &frame, &link) ||
            !is_plausible(walk, &link, last_link(walk)))
            return SR_STACK_UNREADABLE;
        if (!walk->bypass.over && sr_bypass_found(&walk->bypass, walk->reader, &frame, &link))
            return SR_STACK_UNREADABLE;
        enum sr_stack_status status = add_link(walk, &link);
        if (status != SR_STACK_WHOLE)
            return status;
        walk->chain->fresh_count++;
        if (known != NULL && known->address == address)
            return add_known_callers(walk);
    }
    return ends_at_root(walk) ? SR_STACK_WHOLE : SR_STACK_UNREADABLE;
}

/* A running leaf is at another instruction by the second reading, and need not be refused. */
static struct sr_link *running_leaf(const struct sr_walker *walker, const struct sr_chain *chain) {
    if (chain->status == SR_STACK_UNREADABLE || chain->link_count == 0)
        return NULL;
    struct sr_link *leaf = &walker->links.items[chain->first_link];
    if (leaf->code == NULL && !SR_BUG(SHIM_FRAME_ON_TOP))
        return NULL;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): that is the bug
    return leaf->index >= (int64_t)leaf->code->header.first_traceable ? leaf : NULL;
}

void sr_walk_thread(struct sr_walker *walker, struct sr_view *thread, int64_t interpreter,
                    size_t most_frames, struct sr_chain *chain) {
    struct sr_reader *reader = &walker->reader;
    struct walk walk = {.walker = walker,
                        .reader = reader,
                        .chain = chain,
                        .frames_left = most_frames,
                        .bypass.over = sr_layout_has(&reader->layout, SR_THREAD_CFRAME)};
    *chain = (struct sr_chain){SR_STACK_UNREADABLE, reader->journal.account,
                               .first_link = walker->links.count};
    if (SR_BUG(FRAME_SLOT_REUSED))
        sr_journal_waive(&reader->journal, reader->journal.account);
    if (sr_anchor_plan(&walker->anchors, reader, &walker->codes, interpreter, thread,
                       &chain->plan) &&
        find_leaf(&walk, thread))
        chain->status = follow_links(&walk);
    chain->link_count = walker->links.count - chain->first_link;
    const struct sr_link *leaf = running_leaf(walker, chain);
    if (leaf != NULL)
        sr_journal_loosen(&reader->journal, leaf->instruction_claim);
}

bool sr_walk_code_held(const struct sr_walker *walker, size_t first_link, size_t count) {
    for (size_t i = first_link; i < first_link + count; i++) {
        const struct sr_code *code = walker->links.items[i].code;
        if (code != NULL && !sr_code_cache_held(&walker->codes, &walker->reader.journal, code))
            return false;
    }
    return true;
}

bool sr_walk_confirm(struct sr_walker *walker, const struct sr_chain *chain) {
    const struct sr_journal *journal = &walker->reader.journal;
    if (!sr_journal_held(journal, chain->account) ||
        !sr_walk_code_held(walker, chain->first_link, chain->fresh_count))
        return false;
    struct sr_link *leaf = running_leaf(walker, chain);
    if (leaf != NULL &&
        !(sr_frame_set_instruction(leaf, journal->claims.items[leaf->instruction_claim].value) &&
          sr_frame_is_shown(leaf)))
        return false;
    if (chain->status == SR_STACK_WHOLE && chain->link_count > 0)
        sr_anchor_learn(&walker->anchors, &walker->reader.heap, &walker->codes, &chain->plan,
                        &walker->links.items[chain->first_link], chain->link_count,
                        chain->fresh_count);
    return true;
}

void sr_walker_free(struct sr_walker *walker) {
    struct sr_heap *heap = &walker->reader.heap;
    sr_code_cache_free(&walker->codes, heap);
    sr_chunks_free(&walker->chunks, heap);
    sr_anchors_free(&walker->anchors, heap);
    SR_VECTOR_FREE(heap, walker->links);
    sr_reader_free(&walker->reader);
}
