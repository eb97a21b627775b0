#include "unwind/readahead.h"

#include <string.h>

enum {
    /* Past these a system call is a small part of the cost, and the copy leaves the cache. */
    LONGEST_SCRIPT = 4096,
    LARGEST_BATCH = 512 << 10,
};

/* Enters a read in the script. True if the batch had it, and the span is now filled. */
static bool take_from_batch(struct sr_readahead *ahead, const struct sr_span *span) {
    size_t index = ahead->position;
    if (index == LONGEST_SCRIPT || !SR_VECTOR_RESERVE(ahead->heap, ahead->script, index + 1))
        return false;
    struct sr_span *expected = &ahead->script.items[ahead->position++];
    if (index >= ahead->script.count || expected->address != span->address ||
        expected->length != span->length) {
        *expected = (struct sr_span){span->address, NULL, span->length};
        ahead->ready = 0;
        return false;
    }
    ahead->repeated += ahead->repeated == index;
    if (index >= ahead->ready)
        return false;
    memcpy(span->buffer, expected->buffer, span->length);
    return true;
}

static size_t read_some(void *context, uint64_t address, void *buffer, size_t length) {
    struct sr_readahead *ahead = context;
    if (take_from_batch(ahead, &(struct sr_span){address, buffer, length}))
        return length;
    return ahead->target.read(ahead->target.context, address, buffer, length);
}

static bool read_spans(void *context, const struct sr_span *spans, size_t count) {
    struct sr_readahead *ahead = context;
    size_t served = 0; /* the first ones: after a miss, the batch gives no more */
    for (size_t i = 0; i < count; i++)
        served += take_from_batch(ahead, &spans[i]);
    return served == count ||
           ahead->target.read_spans(ahead->target.context, spans + served, count - served);
}

static bool write_through(void *context, uint64_t address, const void *bytes, size_t length) {
    struct sr_readahead *ahead = context;
    ahead->ready = 0;
    return ahead->target.write(ahead->target.context, address, bytes, length);
}

struct sr_target sr_readahead_wrap(struct sr_readahead *ahead, const struct sr_target *target,
                                   struct sr_heap *heap) {
    ahead->target = *target;
    ahead->heap = heap;
    if (target->read_spans == NULL)
        return *target;
    return (struct sr_target){ahead, target->runtime, read_some, read_spans,
                              target->write != NULL ? write_through : NULL};
}

void sr_readahead_start(struct sr_readahead *ahead) {
    struct sr_span *spans = ahead->script.items;
    size_t count = 0, total = 0;
    while (count < ahead->repeated && spans[count].length <= LARGEST_BATCH - total)
        total += spans[count++].length;
    ahead->script.count = ahead->position;
    ahead->position = ahead->repeated = ahead->ready = 0;
    if (count < 2 || !sr_buffer_resize(ahead->heap, &ahead->batch, total))
        return;
    for (size_t i = 0, offset = 0; i < count; offset += spans[i++].length)
        spans[i].buffer = ahead->batch.bytes + offset;
    if (ahead->target.read_spans(ahead->target.context, spans, count))
        ahead->ready = count;
}

void sr_readahead_stop(struct sr_readahead *ahead) {
    ahead->ready = 0;
}

void sr_readahead_free(struct sr_readahead *ahead) {
    SR_VECTOR_FREE(ahead->heap, ahead->script);
    sr_buffer_free(ahead->heap, &ahead->batch);
}
