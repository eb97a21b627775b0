#include "unwinders/core/journal.h"

#include <string.h>

enum {
    /* Claims on a chunk alternate with claims on a few other objects. */
    SPANS_SEARCHED = 8,
    /* A leaf that has just moved will move again, and one that has not for this long is asleep. */
    RESTLESS_ATTEMPTS = 256,
};

void sr_journal_restart(struct sr_journal *journal) {
    journal->exhausted = journal->any_broken = false;
    journal->statuses.count = journal->claims.count = journal->blocks.count = 0;
    journal->loose.count = journal->recalled = 0;
}

void sr_journal_free(struct sr_journal *journal) {
    SR_VECTOR_FREE(journal->heap, journal->loose);
    SR_VECTOR_FREE(journal->heap, journal->statuses);
    SR_VECTOR_FREE(journal->heap, journal->claims);
    SR_VECTOR_FREE(journal->heap, journal->blocks);
    SR_VECTOR_FREE(journal->heap, journal->spans);
    sr_buffer_free(journal->heap, &journal->second_reading);
}

sr_account sr_journal_open(struct sr_journal *journal) {
    journal->account = (sr_account)journal->statuses.count;
    uint8_t *standing = SR_VECTOR_PUSH(journal->heap, journal->statuses);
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

void sr_journal_recall(struct sr_journal *journal, const struct sr_claim *claims, size_t count) {
    journal->exhausted |= !SR_VECTOR_RESERVE(journal->heap, journal->claims, count);
    if (journal->exhausted)
        return;
    memcpy(journal->claims.items, claims, count * sizeof *claims);
    journal->claims.count = journal->recalled = count;
}

void sr_journal_loosen(struct sr_journal *journal, size_t claim) {
    struct sr_loose_claim *loose = SR_VECTOR_PUSH(journal->heap, journal->loose);
    journal->exhausted |= loose == NULL;
    if (loose != NULL)
        loose->claim = claim;
}

void sr_journal_waive(struct sr_journal *journal, sr_account account) {
    if (!journal->exhausted)
        journal->statuses.items[account] = SR_WAIVED;
}

static bool is_near(const struct sr_span *span, const struct sr_claim *claim) {
    uint64_t reach = SR_LARGEST_GAP + (uint64_t)claim->size;
    return claim->address - (span->address - reach) <= reach + span->length + SR_LARGEST_GAP;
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

static bool plan_loose(struct sr_journal *journal) {
    for (size_t i = 0; i < journal->loose.count; i++) {
        struct sr_loose_claim *loose = &journal->loose.items[i];
        struct sr_claim *claim = &journal->claims.items[loose->claim];
        if (!assign_span(journal, claim, journal->spans.count))
            return false;
        loose->middle_span = claim->span;
    }
    return true;
}

/* Adds the spans of one reading, of the claims from `first` up to `end`. */
static bool plan_claims(struct sr_journal *journal, size_t first, size_t end) {
    size_t first_open = journal->spans.count;
    for (size_t i = first; i < end; i++)
        if (!assign_span(journal, &journal->claims.items[i], first_open))
            return false;
    return true;
}

static bool plan_readings(struct sr_journal *journal, bool with_loose, size_t ends[SR_READINGS]) {
    ends[SR_FIRST_READING] = journal->spans.count = 0;
    bool planned = !with_loose || plan_loose(journal);
    ends[SR_LOOSE_READING] = journal->spans.count;
    planned = planned && plan_claims(journal, 0, journal->recalled);
    ends[SR_RECALLED_READING] = journal->spans.count;
    planned = planned && plan_claims(journal, journal->recalled, journal->claims.count);
    ends[SR_SECOND_READING] = journal->spans.count;
    return planned;
}

static bool give_spans_room(struct sr_journal *journal) {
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

/* The claim's bytes as that span read them, or null if it fell short. */
static inline const uint8_t *find_bytes(const struct sr_journal *journal,
                                        const struct sr_claim *claim, uint32_t span_index) {
    const struct sr_span *span = &journal->spans.items[span_index];
    size_t offset = claim->address - span->address;
    if (offset + claim->size > span->length)
        return NULL;
    const uint8_t *bytes = (const uint8_t *)span->buffer + offset;
    sr_watch_use(&journal->watch, bytes, claim->size);
    return bytes;
}

static inline bool agrees(const struct sr_journal *journal, const struct sr_claim *claim) {
    const uint8_t *now = find_bytes(journal, claim, claim->span);
    if (now != NULL && claim->size > sizeof claim->value)
        return memcmp(now, journal->blocks.items + claim->value, claim->size) == 0;
    return now != NULL && claim->value == sr_load(now, claim->size);
}

bool sr_journal_read_recalled(struct sr_journal *journal, struct sr_readahead *ahead) {
    if (journal->recalled == 0)
        return true;
    journal->spans.count = 0;
    if (!plan_claims(journal, 0, journal->recalled) || !give_spans_room(journal))
        return false;
    for (size_t i = 0; i < journal->spans.count; i++) {
        struct sr_span *span = &journal->spans.items[i];
        span->length = sr_readahead_read(ahead, span->address, span->buffer, span->length);
    }
    for (size_t i = 0; i < journal->recalled; i++)
        if (!agrees(journal, &journal->claims.items[i]))
            return false;
    journal->recalled = 0;
    return true;
}

/* Each that has changed is made to agree with its middle reading, if it had one. */
static void settle_loose_claims(struct sr_journal *journal, bool read_in_middle) {
    journal->restless -= journal->restless > 0;
    for (size_t i = 0; i < journal->loose.count; i++) {
        const struct sr_loose_claim *loose = &journal->loose.items[i];
        struct sr_claim *claim = &journal->claims.items[loose->claim];
        if (journal->statuses.items[claim->account] != SR_HELD || agrees(journal, claim))
            continue;
        journal->restless = RESTLESS_ATTEMPTS;
        const uint8_t *middle =
            read_in_middle ? find_bytes(journal, claim, loose->middle_span) : NULL;
        if (middle != NULL) {
            claim->value = sr_load(middle, claim->size);
            claim->span = loose->middle_span;
        }
    }
}

void sr_journal_verify(struct sr_journal *journal, struct sr_readahead *ahead) {
    bool with_loose = !ahead->active || journal->restless > 0;
    size_t ends[SR_READINGS];
    journal->exhausted = journal->exhausted || !plan_readings(journal, with_loose, ends) ||
                         !give_spans_room(journal);
    if (journal->exhausted)
        return;
    sr_readahead_read_again(ahead, journal->spans.items, ends);
    settle_loose_claims(journal, with_loose);
    for (size_t i = 0; i < journal->claims.count; i++) {
        uint8_t *standing = &journal->statuses.items[journal->claims.items[i].account];
        if (*standing == SR_HELD && !agrees(journal, &journal->claims.items[i])) {
            *standing = SR_BROKEN;
            journal->any_broken = true;
        }
    }
}

bool sr_journal_held(const struct sr_journal *journal, sr_account account) {
    return !journal->exhausted && journal->statuses.items[account] != SR_BROKEN;
}
