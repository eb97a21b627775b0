/* Copies of a thread's data stack, so that its frames cost no read each. A walk goes from newer
 * chunks to older ones, so two copies are enough: the newest, and the one that it has reached. */
#ifndef SR_UNWINDERS_CORE_CHUNKS_H
#define SR_UNWINDERS_CORE_CHUNKS_H

#include "unwinders/core/cycle.h"
#include "unwinders/core/reader.h"

struct sr_chunk_copy {
    uint64_t address; /* 0 for no chunk */
    uint64_t size;    /* what its header said */
    size_t usable;    /* the bytes of `copy` that may be read */
    struct sr_buffer copy;
};

/* All zeros is ready for sr_chunks_start. The buffers serve one thread after another. */
struct sr_chunks {
    struct sr_chunk_copy newest, older;
    uint64_t next; /* the chunk before the last one seen */
    struct sr_cycle_guard ring;
};

/* Copies a thread's newest chunk. An address of 0 is a thread that has none. */
bool sr_chunks_start(struct sr_chunks *chunks, struct sr_reader *reader, uint64_t address,
                     uint64_t top);

/* Straight after sr_chunks_start: whether the data stack has no frame. */
bool sr_chunks_are_empty(const struct sr_chunks *chunks, const struct sr_reader *reader,
                         uint64_t top);

/* A view of the frame at `address`, if all of it lies in a copy. */
bool sr_chunks_find_frame(const struct sr_chunks *chunks, struct sr_reader *reader,
                          uint64_t address, struct sr_view *frame);

/* Moves on to the chunk that holds `address`, and copies it. False if no chunk from here on does.
 */
bool sr_chunks_reach(struct sr_chunks *chunks, struct sr_reader *reader, uint64_t address);

static inline bool sr_chunk_holds(const struct sr_chunk_copy *chunk, uint64_t address) {
    return chunk->address != 0 && address - chunk->address < chunk->size;
}

void sr_chunks_free(struct sr_chunks *chunks, struct sr_heap *heap);

#endif
