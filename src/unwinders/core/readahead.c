#include "unwinders/core/readahead.h"

#include <string.h>

enum {
    /* Past these a system call is a small part of the cost, and the copy leaves the cache. */
    MOST_PLANNED = 2048,
    LARGEST_BATCH = 512 << 10,
    /* A read that is made once, as of a new code object, never gets into a batch. One that a hot
     * loop needs now and then stays in. */
    CREDIT_FOR_A_READ = 4,
    CREDIT_TO_BATCH = CREDIT_FOR_A_READ + 1,
    MOST_CREDIT = 24,
};

static bool precedes(const struct sr_planned_read *plan, const struct sr_span *span) {
    return plan->address < span->address ||
           (plan->address == span->address && plan->length < span->length);
}

static void make_plan(struct sr_heap *heap, sr_planned_reads *planned, const struct sr_span *span) {
    size_t low = 0;
    for (size_t high = planned->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (precedes(&planned->items[middle], span))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == planned->count || planned->items[low].address != span->address ||
        planned->items[low].length != span->length) {
        if (planned->count == MOST_PLANNED ||
            !SR_VECTOR_RESERVE(heap, *planned, planned->count + 1))
            return;
        memmove(&planned->items[low + 1], &planned->items[low],
                (planned->count++ - low) * sizeof(struct sr_planned_read));
        planned->items[low] = (struct sr_planned_read){span->address, span->length, 0, false};
    }
    planned->items[low].made = true;
}

static void settle_credit(sr_planned_reads *planned) {
    size_t kept = 0;
    for (size_t i = 0; i < planned->count; i++) {
        struct sr_planned_read plan = planned->items[i];
        int credit = plan.credit + (plan.made ? CREDIT_FOR_A_READ : -1);
        plan.credit = (uint8_t)(credit < MOST_CREDIT ? credit : MOST_CREDIT);
        plan.made = false;
        if (credit > 0)
            planned->items[kept++] = plan;
    }
    planned->count = kept;
}

/* Appends the spans of one reading, and adds their bytes to *total. */
static void plan_part(struct sr_readahead *ahead, const sr_planned_reads *planned, size_t *total) {
    struct sr_span *last = NULL;
    for (size_t i = 0; i < planned->count; i++) {
        const struct sr_planned_read *plan = &planned->items[i];
        if (plan->credit < CREDIT_TO_BATCH || *total + plan->length > LARGEST_BATCH)
            continue;
        if (last == NULL || plan->address > last->address + last->length + SR_LARGEST_GAP) {
            last = SR_VECTOR_PUSH(ahead->heap, ahead->spans);
            if (last == NULL)
                return;
            *last = (struct sr_span){plan->address, NULL, 0};
        }
        size_t reach = plan->address + plan->length - last->address;
        if (reach > last->length) {
            *total += reach - last->length;
            last->length = reach;
        }
    }
}

void sr_readahead_start(struct sr_readahead *ahead) {
    const struct sr_target *target = ahead->target;
    ahead->active = target->read_spans != NULL;
    if (!ahead->active)
        return;
    size_t total = ahead->spans.count = 0;
    for (enum sr_reading reading = 0; reading < SR_READINGS; reading++) {
        plan_part(ahead, &ahead->planned[reading], &total);
        ahead->part_ends[reading] = ahead->spans.count;
    }
    if (total == 0 || !sr_buffer_resize(ahead->heap, &ahead->batch, total))
        return;
    struct sr_span *spans = ahead->spans.items;
    for (size_t i = 0, offset = 0; i < ahead->spans.count; offset += spans[i++].length)
        spans[i].buffer = ahead->batch.bytes + offset;
    if (target->read_spans(target->context, spans, ahead->spans.count)) {
        ahead->good_parts = SR_READINGS;
        return;
    }
    /* Something has been unmapped, and the target does not say what. */
    for (enum sr_reading reading = 0; reading < SR_READINGS; reading++)
        ahead->planned[reading].count = 0;
}

void sr_readahead_stop(struct sr_readahead *ahead) {
    for (enum sr_reading reading = 0; reading < SR_READINGS; reading++)
        settle_credit(&ahead->planned[reading]);
    ahead->active = false;
    ahead->good_parts = 0;
}

/* The last span of the reading's part that starts at or before `address`, or null. */
static const struct sr_span *find_span(const struct sr_readahead *ahead, enum sr_reading reading,
                                       uint64_t address) {
    size_t first = reading == SR_FIRST_READING ? 0 : ahead->part_ends[reading - 1], low = first;
    for (size_t high = ahead->part_ends[reading]; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ahead->spans.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low == first ? NULL : &ahead->spans.items[low - 1];
}

/* True if the batch had it, and the span is now filled. */
static bool take_from_batch(struct sr_readahead *ahead, enum sr_reading reading,
                            const struct sr_span *span) {
    if (reading >= ahead->good_parts)
        return false;
    const struct sr_span *copy = find_span(ahead, reading, span->address);
    if (copy == NULL || span->address - copy->address + span->length > copy->length) {
        ahead->good_parts = reading + 1;
        return false;
    }
    memcpy(span->buffer, (const uint8_t *)copy->buffer + (span->address - copy->address),
           span->length);
    return true;
}

size_t sr_readahead_read(struct sr_readahead *ahead, uint64_t address, void *buffer,
                         size_t length) {
    struct sr_span span = {address, buffer, length};
    size_t copied = take_from_batch(ahead, SR_FIRST_READING, &span)
                        ? length
                        : ahead->target->read(ahead->target->context, address, buffer, length);
    if (ahead->active && copied == length)
        make_plan(ahead->heap, &ahead->planned[SR_FIRST_READING], &span);
    return copied;
}

void sr_readahead_read_again(struct sr_readahead *ahead, struct sr_span *spans,
                             const size_t ends[SR_READINGS]) {
    const struct sr_target *target = ahead->target;
    size_t count = ends[SR_SECOND_READING];
    size_t served = 0; /* the first ones: after a miss, one call does all the rest */
    enum sr_reading reading = SR_FIRST_READING;
    for (size_t i = 0; i < count && ahead->active; i++) {
        while (i == ends[reading])
            reading++;
        served += served == i && take_from_batch(ahead, reading, &spans[i]);
        make_plan(ahead->heap, &ahead->planned[reading], &spans[i]);
    }
    if (served == count || (target->read_spans != NULL &&
                            target->read_spans(target->context, spans + served, count - served)))
        return;
    for (size_t i = served; i < count; i++)
        spans[i].length =
            target->read(target->context, spans[i].address, spans[i].buffer, spans[i].length);
}

bool sr_readahead_write(struct sr_readahead *ahead, uint64_t address, const void *bytes,
                        size_t length) {
    ahead->good_parts = 0;
    return ahead->target->write(ahead->target->context, address, bytes, length);
}

void sr_readahead_free(struct sr_readahead *ahead) {
    for (enum sr_reading reading = 0; reading < SR_READINGS; reading++)
        SR_VECTOR_FREE(ahead->heap, ahead->planned[reading]);
    SR_VECTOR_FREE(ahead->heap, ahead->spans);
    sr_buffer_free(ahead->heap, &ahead->batch);
}
