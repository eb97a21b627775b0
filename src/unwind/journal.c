#include "unwind/journal.h"

#include <string.h>

enum {
    /* Copying a gap is cheaper than another span. Less than a page, so it is never unmapped. */
    LARGEST_GAP = 1024,
    /* Claims on a chunk alternate with claims on a few other objects. */
    SPANS_SEARCHED = 8,
};

void sr_journal_restart(struct sr_journal *journal) {
    journal->exhausted = journal->any_broken = false;
    journal->standings.count = journal->claims.count = journal->blocks.count = 0;
}

void sr_journal_free(struct sr_journal *journal) {
    SR_VECTOR_FREE(journal->heap, journal->standings);
    SR_VECTOR_FREE(journal->heap, journal->claims);
    SR_VECTOR_FREE(journal->heap, journal->blocks);
    SR_VECTOR_FREE(journal->heap, journal->spans);
    sr_buffer_free(journal->heap, &journal->second_reading);
}

sr_account sr_journal_open(struct sr_journal *journal) {
    journal->account = (sr_account)journal->standings.count;
    uint8_t *standing = SR_VECTOR_PUSH(journal->heap, journal->standings);
    journal->exhausted |= standing == NULL;
    if (standing != NULL)
        *standing = SR_HELD;
    return journal->account;
}

void sr_journal_claim_block(struct sr_journal *journal, uint64_t address, const void *bytes,
                            size_t size) {
    uint64_t value = journal->blocks.count;
    if (size == 0)
        return;
    if (size <= sizeof value) {
        value = sr_load(bytes, size);
    } else if (SR_VECTOR_RESERVE(journal->heap, journal->blocks, value + size)) {
        memcpy(journal->blocks.items + value, bytes, size);
        journal->blocks.count += size;
    } else {
        journal->exhausted = true;
    }
    sr_journal_claim(journal, address, value, size);
}

void sr_journal_loosen(struct sr_journal *journal, size_t claim) {
    if (claim < journal->claims.count)
        journal->claims.items[claim].loose = true;
}

void sr_journal_waive(struct sr_journal *journal, sr_account account) {
    if (!journal->exhausted)
        journal->standings.items[account] = SR_WAIVED;
}

static bool is_near(const struct sr_span *span, const struct sr_claim *claim) {
    uint64_t reach = LARGEST_GAP + (uint64_t)claim->size;
    return claim->address - (span->address - reach) <= reach + span->length + LARGEST_GAP;
}

static void widen(struct sr_span *span, const struct sr_claim *claim) {
    uint64_t span_end = span->address + span->length;
    uint64_t claim_end = claim->address + claim->size;
    span->address = claim->address < span->address ? claim->address : span->address;
    span->length = (claim_end > span_end ? claim_end : span_end) - span->address;
}

/* Spans before `first_open` take no more claims. */
static inline bool assign_span(struct sr_journal *journal, struct sr_claim *claim,
                               size_t first_open) {
    struct sr_span *spans = journal->spans.items;
    size_t count = journal->spans.count;
    size_t oldest = count - first_open > SPANS_SEARCHED ? count - SPANS_SEARCHED : first_open;
    for (size_t i = count; i > oldest; i--) {
        if (is_near(&spans[i - 1], claim)) {
            claim->span = (uint32_t)i - 1;
            widen(&spans[i - 1], claim);
            return true;
        }
    }
    struct sr_span *span = SR_VECTOR_PUSH(journal->heap, journal->spans);
    if (span != NULL)
        *span = (struct sr_span){claim->address, NULL, claim->size};
    claim->span = (uint32_t)count;
    return span != NULL;
}

static bool plan_spans(struct sr_journal *journal) {
    struct sr_claim *claims = journal->claims.items;
    journal->spans.count = 0;
    for (size_t i = 0; i < journal->claims.count; i++)
        if (claims[i].loose && !assign_span(journal, &claims[i], journal->spans.count))
            return false;
    size_t loose_spans = journal->spans.count;
    for (size_t i = 0; i < journal->claims.count; i++)
        if (!claims[i].loose && !assign_span(journal, &claims[i], loose_spans))
            return false;

    size_t total = 0;
    for (size_t i = 0; i < journal->spans.count; i++)
        total += journal->spans.items[i].length;
    if (!sr_buffer_resize(journal->heap, &journal->second_reading, total))
        return false;
    uint8_t *next = journal->second_reading.bytes;
    for (size_t i = 0; i < journal->spans.count; i++) {
        journal->spans.items[i].buffer = next;
        next += journal->spans.items[i].length;
    }
    return true;
}

/* Leaves each span's length at the bytes that were copied. */
static void read_spans(struct sr_journal *journal, const struct sr_target *target) {
    struct sr_span *spans = journal->spans.items;
    if (target->read_spans != NULL &&
        target->read_spans(target->context, spans, journal->spans.count))
        return;
    for (size_t i = 0; i < journal->spans.count; i++)
        spans[i].length =
            target->read(target->context, spans[i].address, spans[i].buffer, spans[i].length);
}

static bool confirm(const struct sr_journal *journal, struct sr_claim *claim) {
    const struct sr_span *span = &journal->spans.items[claim->span];
    size_t offset = claim->address - span->address;
    if (offset + claim->size > span->length)
        return false;
    const uint8_t *now = (const uint8_t *)span->buffer + offset;
    sr_watch_use(&journal->watch, now, claim->size);
    if (claim->size > sizeof claim->value)
        return memcmp(now, journal->blocks.items + claim->value, claim->size) == 0;
    uint64_t value = sr_load(now, claim->size);
    if (claim->loose)
        claim->value = value;
    return claim->value == value;
}

void sr_journal_verify(struct sr_journal *journal, const struct sr_target *target) {
    journal->exhausted = journal->exhausted || !plan_spans(journal);
    if (journal->exhausted)
        return;
    read_spans(journal, target);
    for (size_t i = 0; i < journal->claims.count; i++) {
        uint8_t *standing = &journal->standings.items[journal->claims.items[i].account];
        if (*standing == SR_HELD && !confirm(journal, &journal->claims.items[i])) {
            *standing = SR_BROKEN;
            journal->any_broken = true;
        }
    }
}

bool sr_journal_held(const struct sr_journal *journal, sr_account account) {
    return !journal->exhausted && journal->standings.items[account] != SR_BROKEN;
}
