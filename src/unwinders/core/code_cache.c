#include "unwinders/core/code_cache.h"

#include "bugs/bugs.h"
#include "unwinders/core/linetable.h"

enum {
    FIRST_BUCKETS = 64,
    /* A quarter of SR_MAX_MEMORY. Past it the cache starts again, between samples. */
    CACHE_BYTES = 32 << 20,
    /* Twice this, a byte offset, still fits in 32 bits. */
    MAX_CODE_UNITS = 1 << 28,
};

static size_t size_of(const struct sr_code *code) {
    return offsetof(struct sr_code, data) + code->name_length + 1 + code->file_length + 1 +
           code->table_length;
}

static struct sr_code **find_link(struct sr_code_cache *cache, uint64_t address) {
    size_t bucket = (address * 0x9e3779b97f4a7c15U >> 32) & (cache->buckets.count - 1);
    struct sr_code **link = &cache->buckets.items[bucket];
    while (*link != NULL && (*link)->address != address)
        link = &(*link)->next;
    return link;
}

static void retire(struct sr_code_cache *cache, struct sr_code **link) {
    struct sr_code *code = *link;
    *link = code->next;
    code->next = cache->retired;
    cache->retired = code;
    cache->count--;
    cache->bytes -= size_of(code);
    cache->epoch++;
}

void sr_code_cache_retire_all(struct sr_code_cache *cache) {
    for (size_t i = 0; cache->count > 0; i++)
        while (cache->buckets.items[i] != NULL)
            retire(cache, &cache->buckets.items[i]);
}

static void free_retired(struct sr_code_cache *cache, struct sr_heap *heap) {
    while (cache->retired != NULL) {
        struct sr_code *code = cache->retired;
        cache->retired = code->next;
        sr_heap_free(heap, code, size_of(code));
    }
}

void sr_code_cache_start_sample(struct sr_code_cache *cache, struct sr_heap *heap) {
    if (cache->bytes > CACHE_BYTES)
        sr_code_cache_retire_all(cache);
    free_retired(cache, heap);
}

void sr_code_cache_start_attempt(struct sr_code_cache *cache, enum sr_code_evidence evidence,
                                 sr_account generations) {
    cache->attempt++;
    cache->evidence = evidence;
    cache->generations = generations;
}

void sr_code_cache_end_attempt(struct sr_code_cache *cache, const struct sr_journal *journal) {
    for (size_t i = 0; i < cache->unproven.count; i++) {
        struct sr_code *code = cache->unproven.items[i];
        if (!sr_journal_held(journal, code->account))
            retire(cache, find_link(cache, code->address));
    }
    cache->unproven.count = 0;
}

void sr_code_cache_free(struct sr_code_cache *cache, struct sr_heap *heap) {
    sr_code_cache_retire_all(cache);
    free_retired(cache, heap);
    SR_VECTOR_FREE(heap, cache->buckets);
    SR_VECTOR_FREE(heap, cache->unproven);
    SR_VECTOR_FREE(heap, cache->text);
}

/* Keeps the chains short. If memory is short they just grow longer. */
static void spread_buckets(struct sr_code_cache *cache, struct sr_heap *heap) {
    size_t old_count = cache->buckets.count;
    size_t count = old_count == 0 ? FIRST_BUCKETS : old_count * 2;
    if (cache->count < old_count || !SR_VECTOR_RESERVE(heap, cache->buckets, count))
        return;
    memset((void *)(cache->buckets.items + old_count), 0,
           (count - old_count) * SR_ITEM_SIZE(cache->buckets));
    cache->buckets.count = count;
    for (size_t i = 0; i < old_count; i++) {
        struct sr_code *chain = cache->buckets.items[i];
        cache->buckets.items[i] = NULL;
        while (chain != NULL) {
            struct sr_code *code = chain;
            chain = code->next;
            code->next = NULL;
            *find_link(cache, code->address) = code;
        }
    }
}

static bool read_code_header(struct sr_reader *reader, uint64_t address,
                             struct sr_code_header *header) {
    struct sr_view code;
    if (!sr_view_whole(reader, SR_KIND_CODE, address, &code))
        return false;
    header->units = sr_take(reader, &code, SR_CODE_UNITS);
    header->first_line = sr_take(reader, &code, SR_CODE_FIRST_LINE);
    header->version = sr_layout_has(&reader->layout, SR_CODE_VERSION)
                          ? sr_take(reader, &code, SR_CODE_VERSION)
                          : 0;
    header->filename = sr_take(reader, &code, SR_CODE_FILENAME);
    header->qualname = sr_take(reader, &code, SR_CODE_QUALNAME);
    header->linetable = sr_take(reader, &code, SR_CODE_LINETABLE);
    header->first_traceable = sr_take(reader, &code, SR_CODE_FIRST_TRACEABLE);
    return header->units <= MAX_CODE_UNITS;
}

static const uint8_t *read_linetable(struct sr_reader *reader, uint64_t address, uint64_t *length) {
    uint64_t limit = SR_BUG(LINETABLE_CAP_TOO_SMALL) ? 4096 : SR_MAX_LINETABLE;
    if (!sr_fetch(reader, address, SR_LINETABLE_LENGTH, length) || *length > limit)
        return NULL;
    return sr_take_block(reader, SR_KIND_LINETABLE, address + reader->layout.at[SR_LINETABLE_DATA],
                         *length);
}

static bool ends_with(const char *text, size_t length, const char *end) {
    return length >= strlen(end) && memcmp(text + length - strlen(end), end, strlen(end)) == 0;
}

/* uvloop's loop is C, so the last Python frame before its tasks is the runner's. */
static bool is_event_loop(const char *name, const char *file, size_t file_length) {
    return (ends_with(file, file_length, "asyncio/base_events.py") &&
            strcmp(name, "BaseEventLoop.run_forever") == 0) ||
           (ends_with(file, file_length, "asyncio/runners.py") && strcmp(name, "Runner.run") == 0);
}

static struct sr_code *decode(struct sr_code_cache *cache, struct sr_reader *reader,
                              uint64_t address, const struct sr_code_header *header) {
    struct sr_code decoded = {.address = address, .header = *header};
    sr_utf8 *text = &cache->text;
    text->count = 0;
    if (!sr_string_read(reader, header->qualname, text))
        return NULL;
    decoded.name_length = (uint32_t)text->count - 1;
    if (!sr_string_read(reader, header->filename, text))
        return NULL;
    decoded.file_length = (uint32_t)text->count - decoded.name_length - 2;
    decoded.runs_loop =
        is_event_loop(text->items, text->items + decoded.name_length + 1, decoded.file_length);
    uint64_t table_length = 0;
    const uint8_t *table = read_linetable(reader, header->linetable, &table_length);
    decoded.table_length = (uint32_t)table_length;
    struct sr_code *code = table == NULL ? NULL : sr_heap_alloc(&reader->heap, size_of(&decoded));
    if (code == NULL)
        return NULL;

    for (size_t i = 0; i < SR_LINE_MEMO; i++)
        decoded.memo[i].index = INT32_MIN;
    memcpy(code, &decoded, offsetof(struct sr_code, data));
    memcpy(code->data, text->items, text->count);
    memcpy(code->data + text->count, table, table_length);
    return code;
}

static bool is_same_object(const struct sr_code_cache *cache, const struct sr_code *code,
                           const struct sr_code_header *header) {
    if (SR_BUG(CODE_ADDRESS_REUSE))
        return code->header.first_line == header->first_line;
    /* A version of 0 means that the counter has run out. */
    return cache->evidence == SR_EVIDENCE_VERSION && header->version != 0 &&
           memcmp(&code->header, header, sizeof *header) == 0;
}

static struct sr_code *confirm_or_load(struct sr_code_cache *cache, struct sr_reader *reader,
                                       uint64_t address, struct sr_code **link) {
    struct sr_code_header header;
    if (!read_code_header(reader, address, &header))
        return NULL;
    if (*link != NULL && is_same_object(cache, *link, &header))
        return *link;
    if (*link != NULL)
        retire(cache, link);
    if (!SR_VECTOR_RESERVE(&reader->heap, cache->unproven, cache->unproven.count + 1))
        return NULL;
    struct sr_code *code = decode(cache, reader, address, &header);
    if (code == NULL)
        return NULL;
    code->next = *link;
    *link = code;
    cache->count++;
    cache->bytes += size_of(code);
    cache->unproven.items[cache->unproven.count++] = code;
    return code;
}

struct sr_code *sr_code_cache_get(struct sr_code_cache *cache, struct sr_reader *reader,
                                  uint64_t address) {
    spread_buckets(cache, &reader->heap);
    if (cache->buckets.count == 0)
        return NULL;
    struct sr_code **link = find_link(cache, address);
    struct sr_code *code = *link;
    if (code != NULL && code->attempt == cache->attempt)
        return code;

    sr_account account = cache->generations;
    if (code == NULL || cache->evidence != SR_EVIDENCE_GENERATION || SR_BUG(CODE_ADDRESS_REUSE)) {
        /* Several threads may share it, so its claims get an account of their own. */
        sr_account caller = reader->journal.account;
        account = sr_journal_open(&reader->journal);
        code = confirm_or_load(cache, reader, address, link);
        reader->journal.account = caller;
    }
    if (code != NULL) {
        code->attempt = cache->attempt;
        code->account = account;
    }
    return code;
}

int32_t sr_code_line(struct sr_code *code, int32_t index) {
    size_t slot = (uint32_t)index % SR_LINE_MEMO;
    if (code->memo[slot].index != index) {
        const uint8_t *table = (const uint8_t *)sr_code_file(code) + code->file_length + 1;
        code->memo[slot].index = index;
        code->memo[slot].line = sr_linetable_line(
            table, code->table_length, (int32_t)code->header.first_line, index * SR_CODE_UNIT);
    }
    return code->memo[slot].line;
}
