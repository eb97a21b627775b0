/* Saves system calls. An attempt mostly reads what the last few did, so that is copied ahead in one
 * batch, and handed out as the core asks for it.
 *
 * The core's accuracy needs only that each of an attempt's readings is over before the next begins.
 * So the batch has a part for each, in that order, and a read that it lacks spoils the later parts.
 */
#ifndef SR_UNWINDERS_CORE_READAHEAD_H
#define SR_UNWINDERS_CORE_READAHEAD_H

#include <stackrace/unwind.h>

#include "unwinders/core/heap.h"

/* Copying a gap is cheaper than another span. Less than a page, so it is never unmapped. */
enum { SR_LARGEST_GAP = 1024 };

/* journal.h says what each is for. */
enum sr_reading {
    SR_FIRST_READING,
    SR_LOOSE_READING,
    SR_RECALLED_READING,
    SR_SECOND_READING,
    SR_READINGS,
};

struct sr_planned_read {
    uint64_t address;
    size_t length;
    uint8_t credit; /* it rises in an attempt that makes this read, and falls in any other */
    bool made;      /* in this attempt */
};

typedef SR_VECTOR(struct sr_planned_read) sr_planned_reads;

/* All zeros, with `target` and `heap` set, is ready for use. */
struct sr_readahead {
    const struct sr_target *target;
    struct sr_heap *heap;
    bool active;
    sr_planned_reads planned[SR_READINGS]; /* by address, then length */
    SR_VECTOR(struct sr_span) spans;       /* each reading's part by address */
    size_t part_ends[SR_READINGS];
    unsigned good_parts; /* from the first */
    struct sr_buffer batch;
};

/* Call these around an attempt. Outside one, or if the target has no read_spans, reads go straight
 * to the target. */
void sr_readahead_start(struct sr_readahead *ahead);
void sr_readahead_stop(struct sr_readahead *ahead);

/* A read of the first reading. Returns the bytes copied. */
size_t sr_readahead_read(struct sr_readahead *ahead, uint64_t address, void *buffer, size_t length);
/* The later readings. Each has the spans from the end of the one before to its own, and the first
 * ends at 0. Leaves each span's length at the bytes copied. */
void sr_readahead_read_again(struct sr_readahead *ahead, struct sr_span *spans,
                             const size_t ends[SR_READINGS]);
/* Later reads see what it wrote. */
bool sr_readahead_write(struct sr_readahead *ahead, uint64_t address, const void *bytes,
                        size_t length);

void sr_readahead_free(struct sr_readahead *ahead);

#endif
