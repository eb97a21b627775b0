#include "cpython/record/datastack.h"

enum { MOST_CHUNKS = 1 << 16 }; /* a gigabyte of frames */

static void note_chunks(struct sr_object_index *object_index, uint64_t chunk) {
    while (chunk != 0 && sr_object_index_find(object_index, SR_KIND_CHUNK, chunk) == SR_NO_INDEX) {
        sr_object_index_note(
            object_index, SR_KIND_CHUNK, chunk,
            (uint32_t)sr_decoder_field(&object_index->decoder, chunk, SR_CHUNK_LENGTH), 0);
        chunk = sr_decoder_field(&object_index->decoder, chunk, SR_CHUNK_PREVIOUS);
    }
}

static void pop_to(struct sr_datastack *stack, struct sr_object_index *object_index, uint64_t chunk,
                   uint64_t top) {
    for (; stack->frames.count > 0; stack->frames.count--) {
        uint64_t frame = object_index->timeline->objects.items[SR_LAST(stack->frames)].address;
        if (chunk <= frame && frame < top)
            return;
        sr_object_index_mark_dead(object_index, SR_LAST(stack->frames));
    }
}

/* The first word of a thread's first chunk is left unused. */
static uint64_t first_slot(const struct sr_decoder *decoder, uint64_t chunk) {
    bool first = sr_decoder_field(decoder, chunk, SR_CHUNK_PREVIOUS) == 0;
    return chunk + decoder->layout->at[SR_CHUNK_DATA] + (first ? SR_WORD : 0);
}

/* Where the frame starts that the move of the top has pushed, or 0 if it has popped. */
static uint64_t find_pushed_frame(const struct sr_datastack *stack,
                                  const struct sr_object_index *object_index, uint64_t chunk,
                                  uint64_t top) {
    uint64_t previous = sr_decoder_field(&object_index->decoder, chunk, SR_CHUNK_PREVIOUS);
    uint64_t first = first_slot(&object_index->decoder, chunk);
    uint64_t frame = chunk == stack->chunk ? stack->top : previous == stack->chunk ? first : top;
    return chunk != 0 && frame < top &&
                   sr_object_index_now(object_index) > object_index->timeline->start
               ? frame
               : 0;
}

bool sr_datastack_follow(struct sr_datastack *stack, struct sr_object_index *object_index,
                         uint64_t thread) {
    const struct sr_decoder *decoder = &object_index->decoder;
    uint64_t chunk = sr_decoder_field(decoder, thread, SR_THREAD_CHUNK);
    uint64_t top = sr_decoder_field(decoder, thread, SR_THREAD_TOP);
    uint64_t end = chunk + sr_decoder_field(decoder, chunk, SR_CHUNK_LENGTH);
    if (top < chunk || top > end)
        return false;
    if (chunk != stack->chunk || top != stack->top) {
        uint64_t frame = find_pushed_frame(stack, object_index, chunk, top);
        note_chunks(object_index, chunk);
        note_chunks(object_index, sr_decoder_field(decoder, thread, SR_THREAD_CACHED_CHUNK));
        if (frame != 0)
            sr_datastack_adopt(stack, sr_object_index_note(object_index, SR_KIND_FRAME, frame,
                                                           top - frame, stack->changed));
        else
            pop_to(stack, object_index, chunk, top);
        stack->chunk = chunk;
        stack->top = top;
        stack->changed = sr_object_index_now(object_index);
    }
    /* A cached chunk that is used again may be given a limit for only the size that was needed. */
    uint64_t limit = sr_decoder_field(decoder, thread, SR_THREAD_LIMIT);
    return limit == end || (chunk < limit && limit < end && top <= limit);
}

bool sr_datastack_holds(const struct sr_datastack *stack, const struct sr_decoder *decoder,
                        uint64_t frame) {
    uint64_t chunk = stack->chunk, top = stack->top;
    for (int count = 0; chunk != 0 && count < MOST_CHUNKS; count++) {
        if (chunk <= frame && frame < top)
            return true;
        chunk = sr_decoder_field(decoder, chunk, SR_CHUNK_PREVIOUS);
        top = chunk + sr_decoder_field(decoder, chunk, SR_CHUNK_LENGTH);
    }
    return false;
}

bool sr_datastack_is_empty(const struct sr_datastack *stack, const struct sr_decoder *decoder) {
    return stack->chunk == 0 || (stack->top == first_slot(decoder, stack->chunk) &&
                                 sr_decoder_field(decoder, stack->chunk, SR_CHUNK_PREVIOUS) == 0);
}

void sr_datastack_adopt(struct sr_datastack *stack, uint32_t frame) {
    *SR_PUSH(stack->frames) = frame;
}

void sr_datastack_release(struct sr_datastack *stack, struct sr_object_index *object_index) {
    if (object_index != NULL)
        pop_to(stack, object_index, 0, 0);
    SR_RELEASE(stack->frames);
}
