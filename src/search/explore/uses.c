#include "search/explore/uses.h"

enum { SLOT_BYTES = 128 };

static size_t bit_of(uint64_t address) {
    return address / SR_WORD % SR_USES_FILTER_WORDS;
}

struct sr_changing_words *sr_changing_words_new(const struct sr_timeline *timeline) {
    struct sr_changing_words *changing = sr_alloc(sizeof *changing);
    for (sr_instant now = timeline->start; now < sr_timeline_end(timeline); now++) {
        const struct sr_event *event = &timeline->events.items[now];
        if (sr_event_is_mapping(event))
            continue;
        uint64_t length = event->address % SR_WORD + sr_event_size(event);
        for (uint64_t offset = 0; offset < length; offset += SR_WORD) {
            size_t bit = bit_of(event->address + offset);
            changing->bits[bit / 64] |= UINT64_C(1) << bit % 64;
        }
    }
    return changing;
}

void sr_uses_restart(struct sr_uses *uses) {
    uses->copies.count = 0;
}

static void pass_words(const struct sr_uses *uses, const struct sr_copy *copy, size_t from,
                       size_t to) {
    if (copy->read == SR_NO_INDEX)
        return;
    from -= SR_MIN((copy->address + from) % SR_WORD, from);
    for (; from < to; from += SR_WORD - (copy->address + from) % SR_WORD) {
        size_t bit = bit_of(copy->address + from);
        if ((uses->changing->bits[bit / 64] >> bit % 64 & 1) != 0)
            uses->on_word(uses->context, copy->read, (uint32_t)from);
    }
}

static size_t count_slots(uintptr_t start, size_t length) {
    return SR_MIN((start % SLOT_BYTES + length + SLOT_BYTES - 1) / SLOT_BYTES, SR_USES_SLOTS);
}

void sr_uses_add_access(struct sr_uses *uses, const struct sr_access *access, const void *buffer,
                        uint32_t read) {
    struct sr_copy copy = {(uintptr_t)buffer, access->address, access->copied, read};
    if (access->write) {
        pass_words(uses, &copy, 0, copy.length);
        return;
    }
    *SR_PUSH(uses->copies) = copy;
    size_t first = copy.buffer / SLOT_BYTES, count = count_slots(copy.buffer, copy.length);
    uint32_t next = (uint32_t)uses->copies.count;
    for (size_t slot = first; slot < first + count; slot++)
        uses->untouched_from[slot % SR_USES_SLOTS] = next;
}

static size_t find_untouched(const struct sr_uses *uses, uintptr_t start, size_t length) {
    size_t first = start / SLOT_BYTES, count = count_slots(start, length), untouched = 0;
    for (size_t slot = first; slot < first + count; slot++)
        untouched = SR_MAX(untouched, uses->untouched_from[slot % SR_USES_SLOTS]);
    return SR_MIN(untouched, uses->copies.count); /* an earlier run may have left it */
}

static bool holds(const struct sr_copy *copy, uintptr_t start, size_t length) {
    return start - copy->buffer < copy->length && length <= copy->length - (start - copy->buffer);
}

void sr_uses_add(struct sr_uses *uses, const void *bytes, size_t length) {
    uintptr_t start = (uintptr_t)bytes;
    /* A use that straddles copies is charged to each, until one holds all of it. */
    for (size_t i = find_untouched(uses, start, length); i > 0; i--) {
        const struct sr_copy *copy = &uses->copies.items[i - 1];
        if (start >= copy->buffer + copy->length || copy->buffer >= start + length)
            continue;
        pass_words(uses, copy, SR_MAX(start, copy->buffer) - copy->buffer,
                   SR_MIN(start + length - copy->buffer, copy->length));
        if (holds(copy, start, length))
            return;
    }
}
