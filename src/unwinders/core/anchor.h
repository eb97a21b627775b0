/* Skips the callers that have not changed, by 3.15's last_profiled_frame.
 *
 * A profiler plants the anchor on a frame. When that frame leaves the chain, the interpreter moves
 * the anchor to its caller and counts the move. So the callers below the anchor are as they were.
 *
 * The anchor is planted first and the stack is read afterwards, and then it is left to sink. Moving
 * it up while trusting the old callers would be unsound: the new frame can die before the write. */
#ifndef SR_UNWINDERS_CORE_ANCHOR_H
#define SR_UNWINDERS_CORE_ANCHOR_H

#include "unwinders/core/frame.h"

/* A thread's whole chain as it was when the anchor stood on its leaf. */
struct sr_tail {
    uint64_t thread, thread_id;
    int64_t interpreter;
    uint64_t sequence;   /* last_profiled_frame_seq then */
    uint64_t code_epoch; /* its links point into the code cache */
    bool sampled;        /* in this sample */
    sr_links links;
};

/* All zeros is empty. */
struct sr_anchors {
    SR_VECTOR(struct sr_tail) tails;
    size_t cursor; /* threads come in the same order each time */
};

/* What one walk may do with the anchor. */
struct sr_anchor_plan {
    /* On reaching known[0], take the rest of the chain from here. */
    const struct sr_link *known;
    size_t known_count;
    uint64_t planted; /* the frame that the anchor was just planted on, or 0 */
    uint64_t sequence;
    size_t tail;
};

/* May plant the anchor, and then renews *thread. False if that read fails. */
bool sr_anchor_plan(struct sr_anchors *anchors, struct sr_reader *reader,
                    const struct sr_code_cache *codes, int64_t interpreter, struct sr_view *thread,
                    struct sr_anchor_plan *plan);

/* Call it when the chain has held. `fresh_count` of its links were read and not taken as known. */
void sr_anchor_learn(struct sr_anchors *anchors, struct sr_heap *heap,
                     const struct sr_code_cache *codes, const struct sr_anchor_plan *plan,
                     const struct sr_link *links, size_t count, size_t fresh_count);

/* Forgets the threads that this sample did not meet. */
void sr_anchors_end_sample(struct sr_anchors *anchors, struct sr_heap *heap);
void sr_anchors_free(struct sr_anchors *anchors, struct sr_heap *heap);

#endif
