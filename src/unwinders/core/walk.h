/* Walks one thread's chain of frames, and refuses the states that the interpreter only passes
 * through. The walk is a first reading: it stands once its claims have held. */
#ifndef SR_UNWINDERS_CORE_WALK_H
#define SR_UNWINDERS_CORE_WALK_H

#include "unwinders/core/anchor.h"
#include "unwinders/core/chunks.h"

/* What every walk shares. */
struct sr_walker {
    struct sr_reader reader;
    struct sr_code_cache codes;
    struct sr_chunks chunks;
    struct sr_anchors anchors;
    sr_links links; /* of every chain in this attempt */
};

struct sr_chain {
    enum sr_stack_status status;
    sr_account account;
    size_t first_link, link_count; /* leaf first */
    size_t fresh_count;            /* the links that were read; the rest came by the anchor */
    struct sr_anchor_plan plan;
    uint64_t last_address; /* of the last frame that it tried to read */
};

/* Walks at most `most_frames` shown frames from *thread, a view of the whole thread state. Claims
 * go to the current account. */
void sr_walk_thread(struct sr_walker *walker, struct sr_view *thread, int64_t interpreter,
                    size_t most_frames, struct sr_chain *chain);

/* After the second reading: whether the chain and all its code held. It then takes the leaf's
 * newest instruction. */
bool sr_walk_confirm(struct sr_walker *walker, const struct sr_chain *chain);

/* The same for links that were read one by one: whether the code of each held. */
bool sr_walk_code_held(const struct sr_walker *walker, size_t first_link, size_t count);

void sr_walker_free(struct sr_walker *walker);

#endif
