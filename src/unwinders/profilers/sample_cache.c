#include "unwinders/profilers/sample_cache.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* 24 MiB of steps hold a few thousand of py-spy's samples. Past either limit it starts over. */
enum { STEP_SLOTS = 1 << 20, TEXT_LIMIT = 32 << 20 };

enum step_kind { STEP_UNKNOWN, STEP_READ, STEP_OUTPUT, STEP_FAILURE };

/* What the profiler does after a given history. */
struct step {
    uint64_t history; /* a hash of the results of all its reads so far */
    uint64_t place;   /* a read's address, or an offset into `texts` */
    uint32_t length;
    uint32_t kind; /* enum step_kind */
};

/* A read that the memo has made in this sample, and the profiler has yet to. */
struct early_read {
    uint64_t address;
    size_t length, copied;
    size_t offset; /* into `bytes` */
};

struct sr_memo {
    struct step *steps; /* open addressing */
    size_t step_count;
    struct sr_text texts;
    bool erratic; /* the profiler once did otherwise than remembered, so nothing is recalled */

    /* Of the sample in progress: */
    struct sr_host *host;
    struct sr_host proxy;
    uint64_t history;
    bool worth_keeping;
    SR_ARRAY(struct early_read) early;
    size_t next_early;
    SR_ARRAY(char) bytes;
};

struct sr_memo *sr_memo_new(void) {
    struct sr_memo *memo = sr_alloc(sizeof *memo);
    memo->steps = sr_alloc(STEP_SLOTS * sizeof *memo->steps);
    return memo;
}

void sr_memo_free(struct sr_memo *memo) {
    if (memo == NULL)
        return;
    free(memo->steps);
    sr_text_release(&memo->texts);
    SR_RELEASE(memo->early);
    SR_RELEASE(memo->bytes);
    free(memo);
}

/* The step after the present history, or the empty slot for it. */
static struct step *find_step(const struct sr_memo *memo) {
    size_t slot = memo->history % STEP_SLOTS;
    while (memo->steps[slot].kind != STEP_UNKNOWN && memo->steps[slot].history != memo->history)
        slot = (slot + 1) % STEP_SLOTS;
    return &memo->steps[slot];
}

static bool is_full(const struct sr_memo *memo) {
    return memo->step_count >= STEP_SLOTS / 2 || memo->texts.length >= TEXT_LIMIT;
}

static void keep_step(struct sr_memo *memo, enum step_kind kind, uint64_t place, size_t length) {
    memo->worth_keeping &= !is_full(memo) && length <= UINT32_MAX;
    if (!memo->worth_keeping)
        return;
    *find_step(memo) = (struct step){memo->history, place, (uint32_t)length, kind};
    memo->step_count++;
}

static size_t read_host(struct sr_memo *memo, uint64_t address, void *buffer, size_t length) {
    size_t copied = sr_read_some(memo->host, address, buffer, length);
    memo->history = XXH3_64bits_withSeed(buffer, copied, memo->history + 1);
    return copied;
}

/* Called when the profiler goes its own way. Until then it had to repeat the early reads. */
static void leave_early_reads(struct sr_memo *memo) {
    memo->erratic |= memo->next_early < memo->early.count;
    memo->worth_keeping &= !memo->erratic;
    memo->next_early = memo->early.count;
}

static size_t serve_read(void *context, uint64_t address, void *buffer, size_t length) {
    struct sr_memo *memo = context;
    if (memo->next_early < memo->early.count) {
        const struct early_read *early = &memo->early.items[memo->next_early];
        if (early->address == address && early->length == length) {
            memcpy(buffer, memo->bytes.items + early->offset, early->copied);
            memo->next_early++;
            return early->copied;
        }
    }
    leave_early_reads(memo);
    keep_step(memo, STEP_READ, address, length);
    return read_host(memo, address, buffer, length);
}

static size_t serve_write(void *context, uint64_t address, const void *bytes, size_t length) {
    struct sr_memo *memo = context;
    leave_early_reads(memo);
    memo->worth_keeping = false;
    return memo->host->write(memo->host->context, address, bytes, length);
}

static void start_sample(struct sr_memo *memo, struct sr_host *host) {
    if (is_full(memo)) {
        memset(memo->steps, 0, STEP_SLOTS * sizeof *memo->steps);
        memo->step_count = 0;
        sr_text_clear(&memo->texts);
    }
    memo->host = host;
    memo->proxy = *host;
    memo->proxy.context = memo;
    memo->proxy.read = serve_read;
    memo->proxy.write = serve_write;
    memo->history = 0;
    memo->worth_keeping = !memo->erratic;
    memo->early.count = memo->next_early = memo->bytes.count = 0;
}

static void read_early(struct sr_memo *memo, const struct step *step) {
    size_t offset = memo->bytes.count;
    SR_RESERVE(memo->bytes, offset + step->length);
    size_t copied = read_host(memo, step->place, memo->bytes.items + offset, step->length);
    memo->bytes.count += copied;
    *SR_PUSH(memo->early) = (struct early_read){step->place, step->length, copied, offset};
}

struct sr_host *sr_memo_recall(struct sr_memo *memo, struct sr_host *host,
                               struct sr_memento *memento) {
    start_sample(memo, host);
    if (memo->erratic)
        return &memo->proxy;
    const struct step *step = find_step(memo);
    for (; step->kind == STEP_READ; step = find_step(memo))
        read_early(memo, step);
    if (step->kind == STEP_UNKNOWN)
        return &memo->proxy;
    *memento = (struct sr_memento){step->kind == STEP_FAILURE,
                                   {sr_text_string(&memo->texts) + step->place, step->length}};
    return NULL;
}

void sr_memo_keep(struct sr_memo *memo, struct sr_memento memento) {
    leave_early_reads(memo);
    keep_step(memo, memento.failed ? STEP_FAILURE : STEP_OUTPUT, memo->texts.length,
              memento.text.length);
    if (memo->worth_keeping)
        sr_text_append(&memo->texts, memento.text.bytes, memento.text.length);
}
