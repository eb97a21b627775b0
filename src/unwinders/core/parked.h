/* The stacks that no thread is running: await chains and parked greenlets. Each function appends
 * links to the walker, leaf first, and charges the current account. */
#ifndef SR_UNWINDERS_CORE_PARKED_H
#define SR_UNWINDERS_CORE_PARKED_H

#include "unwinders/core/objects.h"
#include "unwinders/core/walk.h"

enum sr_parked {
    SR_PARKED_READ,
    SR_PARKED_UNREADABLE, /* or deeper than `most_frames`: the leaf is at the far end */
    SR_PARKED_RUNNING,
    SR_PARKED_FINISHED,
};

/* Follows what a task's coroutine awaits, through coroutines, generators and async generators.
 * Sets *root to the first of those, which may lie behind a wrapper such as that of aclose(). */
enum sr_parked sr_parked_read_coroutine(struct sr_walker *walker, struct sr_objects *objects,
                                        uint64_t coroutine, size_t most_frames, uint64_t *root);

/* `frame_object` is the greenlet's gr_frame. */
enum sr_parked sr_parked_read_greenlet(struct sr_walker *walker, uint64_t frame_object,
                                       size_t most_frames);

#endif
