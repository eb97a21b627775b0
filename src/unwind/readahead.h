/* Saves system calls. An attempt mostly makes the same reads as the one before, so they are made
 * ahead, in one batch, and handed out as the core asks for them.
 *
 * The batch has the reads in the core's own order, and is dropped at the first that differs, and at
 * any write. So the core sees nothing that it could not see by reading one at a time, only faster,
 * and its accuracy needs no new argument. */
#ifndef SR_UNWIND_READAHEAD_H
#define SR_UNWIND_READAHEAD_H

#include <stackrace/unwind.h>

#include "unwind/heap.h"

/* All zeros is ready for sr_readahead_wrap. */
struct sr_readahead {
    struct sr_target target;
    struct sr_heap *heap;
    SR_VECTOR(struct sr_span) script; /* this attempt's reads, then the rest of the last one's */
    size_t position;                  /* how many this attempt has made */
    size_t repeated;                  /* how many of them, from the first, the last one made too */
    size_t ready;                     /* those before this are in the batch */
    struct sr_buffer batch;
};

/* The target for the core to use. One without read_spans is returned as it is. */
struct sr_target sr_readahead_wrap(struct sr_readahead *ahead, const struct sr_target *target,
                                   struct sr_heap *heap);
/* Call it before each attempt. Batches the reads that the last two attempts began with. */
void sr_readahead_start(struct sr_readahead *ahead);
/* Call it after each attempt, so that no later read is served from the past. */
void sr_readahead_stop(struct sr_readahead *ahead);
void sr_readahead_free(struct sr_readahead *ahead);

#endif
