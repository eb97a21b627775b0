#include "unwinders/core/anchor.h"

#include "bugs/bugs.h"

#define NO_TAIL SIZE_MAX

/* With more frames than this above the anchor, one full walk to plant it higher pays off. */
enum { MOST_FRESH_LINKS = 32 };

static size_t find_or_add_tail(struct sr_anchors *anchors, struct sr_heap *heap,
                               const struct sr_tail *key) {
    for (size_t tried = 0; tried < anchors->tails.count; tried++) {
        anchors->cursor = (anchors->cursor + 1) % anchors->tails.count;
        const struct sr_tail *tail = &anchors->tails.items[anchors->cursor];
        if (tail->thread == key->thread && tail->thread_id == key->thread_id &&
            tail->interpreter == key->interpreter)
            return anchors->cursor;
    }
    struct sr_tail *tail = SR_VECTOR_PUSH(heap, anchors->tails);
    if (tail == NULL)
        return NO_TAIL;
    *tail = *key;
    return anchors->tails.count - 1;
}

static size_t find_by_address(const struct sr_tail *tail, uint64_t anchor) {
    size_t position = 0;
    while (position < tail->links.count && tail->links.items[position].address != anchor)
        position++;
    return position;
}

static bool find_known_links(const struct sr_tail *tail, struct sr_reader *reader,
                             const struct sr_view *thread, struct sr_anchor_plan *plan) {
    uint64_t anchor = sr_peek(reader, thread, SR_THREAD_ANCHOR);
    uint64_t moves = sr_peek(reader, thread, SR_THREAD_ANCHOR_SEQ) - tail->sequence;
    if (SR_BUG(ANCHOR_ABA))
        moves = find_by_address(tail, anchor);
    /* Leaving to C moves no anchor, so one on an entry frame stays there after the frame dies. */
    if (moves >= tail->links.count || tail->links.items[moves].address != anchor ||
        tail->links.items[moves].code == NULL)
        return false;
    sr_take(reader, thread, SR_THREAD_ANCHOR);
    sr_take(reader, thread, SR_THREAD_ANCHOR_SEQ);
    plan->known = &tail->links.items[moves];
    plan->known_count = tail->links.count - moves;
    return true;
}

/* Only a frame on the data stack is safe. A yield or a throw tests the anchor before it unlinks
 * the generator, so an anchor planted between the two would stay on it.
 *
 * A recalled list may lead to a state that was freed long ago, so it is checked first. */
static bool plant(struct sr_reader *reader, const struct sr_view *thread) {
    uint64_t leaf = sr_peek(reader, thread, SR_THREAD_CURRENT_FRAME);
    return leaf > sr_peek(reader, thread, SR_THREAD_CHUNK) &&
           leaf < sr_peek(reader, thread, SR_THREAD_TOP) &&
           sr_journal_read_recalled(&reader->journal, &reader->ahead) &&
           sr_readahead_write(&reader->ahead, thread->address + reader->layout.at[SR_THREAD_ANCHOR],
                              &leaf, sizeof leaf);
}

bool sr_anchor_plan(struct sr_anchors *anchors, struct sr_reader *reader,
                    const struct sr_code_cache *codes, int64_t interpreter, struct sr_view *thread,
                    struct sr_anchor_plan *plan) {
    *plan = (struct sr_anchor_plan){.tail = NO_TAIL};
    if (reader->target.write == NULL || !sr_layout_has(&reader->layout, SR_THREAD_ANCHOR))
        return true;
    struct sr_tail key = {.thread = thread->address,
                          .thread_id = sr_peek(reader, thread, SR_THREAD_ID),
                          .interpreter = interpreter};
    plan->tail = find_or_add_tail(anchors, &reader->heap, &key);
    if (plan->tail == NO_TAIL)
        return true;
    struct sr_tail *tail = &anchors->tails.items[plan->tail];
    tail->sampled = true;
    if (tail->code_epoch != codes->epoch)
        tail->links.count = 0;
    if (find_known_links(tail, reader, thread, plan))
        return true;

    if (!SR_BUG(ANCHOR_ABA))
        tail->links.count = 0;
    if (!plant(reader, thread))
        return true;
    if (!sr_view_whole(reader, SR_KIND_THREAD, thread->address, thread))
        return false;
    if (!find_known_links(tail, reader, thread, plan)) {
        plan->planted = sr_take(reader, thread, SR_THREAD_ANCHOR);
        plan->sequence = sr_take(reader, thread, SR_THREAD_ANCHOR_SEQ);
    }
    return true;
}

void sr_anchor_learn(struct sr_anchors *anchors, struct sr_heap *heap,
                     const struct sr_code_cache *codes, const struct sr_anchor_plan *plan,
                     const struct sr_link *links, size_t count, size_t fresh_count) {
    if (plan->tail == NO_TAIL)
        return;
    struct sr_tail *tail = &anchors->tails.items[plan->tail];
    if (plan->known != NULL && fresh_count > MOST_FRESH_LINKS)
        tail->links.count = 0;
    /* A frame that is about to become a generator has the same gap as a yield, and is hidden. */
    if (count == 0 || plan->planted != links[0].address || links[0].owner != SR_OWNER_THREAD ||
        !sr_frame_is_shown(&links[0]) || !SR_VECTOR_RESERVE(heap, tail->links, count))
        return;
    memcpy(tail->links.items, links, count * sizeof *links);
    tail->links.count = count;
    tail->sequence = plan->sequence;
    tail->code_epoch = codes->epoch;
}

void sr_anchors_end_sample(struct sr_anchors *anchors, struct sr_heap *heap) {
    size_t kept = 0;
    for (size_t i = 0; i < anchors->tails.count; i++) {
        struct sr_tail tail = anchors->tails.items[i];
        if (!tail.sampled) {
            SR_VECTOR_FREE(heap, tail.links);
            continue;
        }
        tail.sampled = false;
        anchors->tails.items[kept++] = tail;
    }
    anchors->tails.count = kept;
}

void sr_anchors_free(struct sr_anchors *anchors, struct sr_heap *heap) {
    for (size_t i = 0; i < anchors->tails.count; i++)
        SR_VECTOR_FREE(heap, anchors->tails.items[i].links);
    SR_VECTOR_FREE(heap, anchors->tails);
}
