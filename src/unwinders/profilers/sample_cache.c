#include "unwinders/profilers/sample_cache.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* 24 MiB of steps hold a few thousand of py-spy's samples. Past either limit it starts over. */
enum { FIRST_SLOTS = 1 << 10, STEP_SLOTS = 1 << 20, TEXT_LIMIT = 32 << 20 };

enum step_kind { STEP_UNKNOWN, STEP_READ, STEP_OUTPUT, STEP_FAILURE };

/* What the profiler does after a given history. */
struct step {
    uint64_t history; /* a hash of the results of all its reads so far */
    uint64_t place;   /* a read's address, or an offset into `texts` */
    uint32_t length;
    uint32_t kind; /* enum step_kind */
};

/* A read that the cache has made in this sample, and the profiler has yet to. */
struct early_read {
    uint64_t address;
    size_t length, copied;
    size_t offset; /* into `bytes` */
    bool ended;
};

struct sr_sample_cache {
    struct step *steps; /* open addressing */
    size_t step_count, slot_count;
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

struct sr_sample_cache *sr_sample_cache_new(void) {
    struct sr_sample_cache *cache = sr_alloc(sizeof *cache);
    sr_sample_cache_clear(cache);
    return cache;
}

void sr_sample_cache_clear(struct sr_sample_cache *cache) {
    free(cache->steps);
    cache->steps = sr_alloc(FIRST_SLOTS * sizeof *cache->steps);
    cache->slot_count = FIRST_SLOTS;
    cache->step_count = 0;
    sr_text_clear(&cache->texts);
}

void sr_sample_cache_free(struct sr_sample_cache *cache) {
    if (cache == NULL)
        return;
    free(cache->steps);
    sr_text_release(&cache->texts);
    SR_RELEASE(cache->early);
    SR_RELEASE(cache->bytes);
    free(cache);
}

/* The step after a history, or the empty slot for it. */
static struct step *find_step(const struct sr_sample_cache *cache, uint64_t history) {
    size_t mask = cache->slot_count - 1, slot = history & mask;
    while (cache->steps[slot].kind != STEP_UNKNOWN && cache->steps[slot].history != history)
        slot = (slot + 1) & mask;
    return &cache->steps[slot];
}

static void double_slots(struct sr_sample_cache *cache) {
    struct step *old = cache->steps;
    cache->slot_count *= 2;
    cache->steps = sr_alloc(cache->slot_count * sizeof *cache->steps);
    for (size_t i = 0; i < cache->slot_count / 2; i++)
        if (old[i].kind != STEP_UNKNOWN)
            *find_step(cache, old[i].history) = old[i];
    free(old);
}

static bool is_full(const struct sr_sample_cache *cache) {
    return cache->step_count >= STEP_SLOTS / 2 || cache->texts.length >= TEXT_LIMIT;
}

static void keep_step(struct sr_sample_cache *cache, enum step_kind kind, uint64_t place,
                      size_t length) {
    cache->worth_keeping &= !is_full(cache) && length <= UINT32_MAX;
    if (!cache->worth_keeping)
        return;
    if (cache->step_count >= cache->slot_count / 2)
        double_slots(cache);
    *find_step(cache, cache->history) =
        (struct step){cache->history, place, (uint32_t)length, kind};
    cache->step_count++;
}

static size_t read_host(struct sr_sample_cache *cache, uint64_t address, void *buffer,
                        size_t length) {
    size_t copied = sr_read_some(cache->host, address, buffer, length);
    cache->history = XXH3_64bits_withSeed(buffer, copied, cache->history + 1 + cache->host->ended);
    return copied;
}

/* Called when the profiler goes its own way. Until then it had to repeat the early reads. */
static void leave_early_reads(struct sr_sample_cache *cache) {
    cache->erratic |= cache->next_early < cache->early.count;
    cache->worth_keeping &= !cache->erratic;
    cache->next_early = cache->early.count;
}

static size_t serve_read(void *context, uint64_t address, void *buffer, size_t length) {
    struct sr_sample_cache *cache = context;
    if (cache->next_early < cache->early.count) {
        const struct early_read *early = &cache->early.items[cache->next_early];
        if (early->address == address && early->length == length) {
            memcpy(buffer, cache->bytes.items + early->offset, early->copied);
            cache->proxy.ended = early->ended;
            cache->next_early++;
            return early->copied;
        }
    }
    leave_early_reads(cache);
    keep_step(cache, STEP_READ, address, length);
    size_t copied = read_host(cache, address, buffer, length);
    cache->proxy.ended = cache->host->ended;
    return copied;
}

static size_t serve_write(void *context, uint64_t address, const void *bytes, size_t length) {
    struct sr_sample_cache *cache = context;
    leave_early_reads(cache);
    cache->worth_keeping = false;
    return cache->host->write(cache->host->context, address, bytes, length);
}

static void start_sample(struct sr_sample_cache *cache, struct sr_host *host) {
    if (is_full(cache))
        sr_sample_cache_clear(cache);
    cache->host = host;
    cache->proxy = *host;
    cache->proxy.context = cache;
    cache->proxy.read = serve_read;
    cache->proxy.write = serve_write;
    cache->history = 0;
    cache->worth_keeping = !cache->erratic;
    cache->early.count = cache->next_early = cache->bytes.count = 0;
}

static void read_early(struct sr_sample_cache *cache, const struct step *step) {
    size_t offset = cache->bytes.count;
    SR_RESERVE(cache->bytes, offset + step->length);
    size_t copied = read_host(cache, step->place, cache->bytes.items + offset, step->length);
    cache->bytes.count += copied;
    *SR_PUSH(cache->early) =
        (struct early_read){step->place, step->length, copied, offset, cache->host->ended};
}

struct sr_host *sr_sample_cache_recall(struct sr_sample_cache *cache, struct sr_host *host,
                                       struct sr_sample_end *ending) {
    start_sample(cache, host);
    if (cache->erratic)
        return &cache->proxy;
    const struct step *step = find_step(cache, cache->history);
    for (; step->kind == STEP_READ; step = find_step(cache, cache->history))
        read_early(cache, step);
    if (step->kind == STEP_UNKNOWN)
        return &cache->proxy;
    *ending = (struct sr_sample_end){step->kind == STEP_FAILURE,
                                     {sr_text_string(&cache->texts) + step->place, step->length}};
    return NULL;
}

void sr_sample_cache_keep(struct sr_sample_cache *cache, struct sr_sample_end ending) {
    leave_early_reads(cache);
    keep_step(cache, ending.failed ? STEP_FAILURE : STEP_OUTPUT, cache->texts.length,
              ending.text.length);
    if (cache->worth_keeping)
        sr_text_append(&cache->texts, ending.text.bytes, ending.text.length);
}
