#include "cpython/record/datastack.h"

enum { WORD = 8 };

static void note_chunks(struct sr_census *census, uint64_t chunk) {
    while (chunk != 0 && sr_census_find(census, SR_KIND_CHUNK, chunk) == SR_NO_INDEX) {
        sr_census_note(census, SR_KIND_CHUNK, chunk,
                       (uint32_t)sr_frozen_field(&census->frozen, chunk, SR_CHUNK_LENGTH), 0);
        chunk = sr_frozen_field(&census->frozen, chunk, SR_CHUNK_PREVIOUS);
    }
}

static void pop_to(struct sr_datastack *stack, struct sr_census *census, uint64_t chunk,
                   uint64_t top) {
    for (; stack->frames.count > 0; stack->frames.count--) {
        uint64_t frame = census->timeline->objects.items[SR_LAST(stack->frames)].address;
        if (chunk <= frame && frame < top)
            return;
        sr_census_bury(census, SR_LAST(stack->frames));
    }
}

/* Where the frame starts that the move of the top has pushed, or 0 if it has popped. */
static uint64_t find_pushed_frame(const struct sr_datastack *stack, const struct sr_census *census,
                                  uint64_t chunk, uint64_t top) {
    uint64_t previous = sr_frozen_field(&census->frozen, chunk, SR_CHUNK_PREVIOUS);
    /* The first word of a thread's first chunk is left unused. */
    uint64_t first = chunk + census->frozen.layout->at[SR_CHUNK_DATA] + (previous == 0 ? WORD : 0);
    uint64_t frame = chunk == stack->chunk ? stack->top : previous == stack->chunk ? first : top;
    return chunk != 0 && frame < top && sr_census_now(census) > census->timeline->start ? frame : 0;
}

bool sr_datastack_follow(struct sr_datastack *stack, struct sr_census *census, uint64_t thread) {
    const struct sr_frozen *frozen = &census->frozen;
    uint64_t chunk = sr_frozen_field(frozen, thread, SR_THREAD_CHUNK);
    uint64_t top = sr_frozen_field(frozen, thread, SR_THREAD_TOP);
    uint64_t end = chunk + sr_frozen_field(frozen, chunk, SR_CHUNK_LENGTH);
    if (top < chunk || top > end)
        return false;
    if (chunk != stack->chunk || top != stack->top) {
        uint64_t frame = find_pushed_frame(stack, census, chunk, top);
        note_chunks(census, chunk);
        note_chunks(census, sr_frozen_field(frozen, thread, SR_THREAD_CACHED_CHUNK));
        if (frame != 0)
            sr_datastack_adopt(
                stack, sr_census_note(census, SR_KIND_FRAME, frame, top - frame, stack->changed));
        else
            pop_to(stack, census, chunk, top);
        stack->chunk = chunk;
        stack->top = top;
        stack->changed = sr_census_now(census);
    }
    return sr_frozen_field(frozen, thread, SR_THREAD_LIMIT) == end;
}

void sr_datastack_adopt(struct sr_datastack *stack, uint32_t frame) {
    *SR_PUSH(stack->frames) = frame;
}

void sr_datastack_release(struct sr_datastack *stack, struct sr_census *census) {
    if (census != NULL)
        pop_to(stack, census, 0, 0);
    SR_RELEASE(stack->frames);
}
