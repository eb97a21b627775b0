#include "unwinders/core/runtime.h"

#include "bugs/bugs.h"
#include "unwinders/core/cycle.h"

enum { THREAD_INITIALIZED = 1 }; /* in its status */

static bool adopt(struct sr_reader *reader, const struct sr_layout *layout) {
    bool differs = memcmp(layout->at, reader->layout.at, sizeof layout->at) != 0;
    if (differs && !SR_BUG(DEBUG_OFFSETS_UNCHECKED) && sr_layout_check(layout) != SR_NO_FIELD)
        return false;
    reader->layout = *layout;
    return true;
}

bool sr_runtime_correct_layout(struct sr_runtime *runtime, struct sr_reader *reader) {
    if (runtime->corrected || !sr_layout_has(&reader->layout, SR_RUNTIME_DEBUG_TABLE_END) ||
        SR_BUG(OFFSETS_COMPILED_IN))
        return true;
    struct sr_buffer *table = &reader->scratch[SR_KIND_RUNTIME];
    size_t length = (size_t)reader->layout.at[SR_RUNTIME_DEBUG_TABLE_END];
    struct sr_layout layout = reader->layout;
    runtime->corrected = sr_copy_to_use(reader, reader->target.runtime, length, table) == length &&
                         sr_layout_correct(&layout, table->bytes) && adopt(reader, &layout);
    return runtime->corrected;
}

bool sr_runtime_correct_asyncio(struct sr_runtime *runtime, struct sr_reader *reader,
                                uint64_t address) {
    if (runtime->asyncio_corrected || address == 0 ||
        !sr_layout_has(&reader->layout, SR_TASK_NODE) || SR_BUG(OFFSETS_COMPILED_IN))
        return true;
    struct sr_buffer *table = &reader->scratch[SR_KIND_RUNTIME];
    size_t length = SR_ASYNCIO_TABLE_WORDS * sizeof(uint64_t);
    struct sr_layout layout = reader->layout;
    if (sr_copy_to_use(reader, address, length, table) != length)
        return false;
    sr_layout_correct_asyncio(&layout, table->bytes);
    runtime->asyncio_corrected = adopt(reader, &layout);
    return runtime->asyncio_corrected;
}

struct listing {
    struct sr_runtime *runtime;
    struct sr_reader *reader;
    size_t previous_count;
    bool code_may_have_died;
};

static uint64_t take_generation(struct listing *listing, const struct sr_view *view,
                                enum sr_field field) {
    listing->reader->journal.account = listing->runtime->generations;
    uint64_t value = sr_take(listing->reader, view, field);
    listing->reader->journal.account = listing->runtime->links;
    return value;
}

static bool add_interpreter(struct listing *listing, const struct sr_view *view) {
    struct sr_reader *reader = listing->reader;
    struct sr_interpreter now = {.address = view->address};
    now.id = (int64_t)sr_take(reader, view, SR_INTERPRETER_ID);
    now.first_thread = sr_take(reader, view, SR_INTERPRETER_THREADS);
    if (sr_layout_has(&reader->layout, SR_INTERPRETER_CODE_GENERATION) &&
        !(SR_BUG(INTERPRETER_SNAPSHOT_PARTIAL) && now.id != 0))
        now.code_generation = take_generation(listing, view, SR_INTERPRETER_CODE_GENERATION);

    /* The slot still holds what the last reading found in this place. */
    bool had_one = listing->runtime->interpreters.count < listing->previous_count;
    struct sr_interpreter *slot = SR_VECTOR_PUSH(&reader->heap, listing->runtime->interpreters);
    if (slot == NULL)
        return false;
    listing->code_may_have_died |=
        !had_one || slot->id != now.id || slot->code_generation != now.code_generation;
    listing->runtime->last_made_seen |= (uint64_t)now.id + 1 == listing->runtime->next_id;
    *slot = now;
    return true;
}

/* A new interpreter is published while its `next` is still null. The main one is always last, so
 * a list that ends elsewhere is not whole. */
static bool list_interpreters(struct listing *listing, uint64_t address, uint64_t main) {
    static const enum sr_field fields[] = {SR_INTERPRETER_NEXT, SR_INTERPRETER_ID,
                                           SR_INTERPRETER_THREADS, SR_INTERPRETER_CODE_GENERATION,
                                           SR_NO_FIELD};
    struct sr_cycle_guard ring = {0};
    struct sr_view view = {0};
    while (address != 0) {
        if (!sr_view_fields(listing->reader, fields, address, &view)) {
            if (SR_BUG(INTERPRETER_LIST_STALL))
                continue;
            return false;
        }
        if (sr_cycle_closes(&ring, address) ||
            listing->runtime->interpreters.count == SR_MAX_INTERPRETERS ||
            !add_interpreter(listing, &view))
            return false;
        address = sr_take(listing->reader, &view, SR_INTERPRETER_NEXT);
    }
    return main != 0 && view.address == main;
}

static bool read_list(struct listing *listing) {
    static const enum sr_field fields[] = {SR_RUNTIME_INTERPRETERS, SR_RUNTIME_MAIN,
                                           SR_RUNTIME_NEXT_ID, SR_NO_FIELD};
    struct sr_reader *reader = listing->reader;
    struct sr_view view;
    if (!sr_view_fields(reader, fields, reader->target.runtime, &view))
        return false;
    /* An interpreter that came and went between two readings shows only here. */
    uint64_t next_id = take_generation(listing, &view, SR_RUNTIME_NEXT_ID);
    listing->code_may_have_died |= next_id != listing->runtime->next_id;
    listing->runtime->last_made_seen &= next_id == listing->runtime->next_id;
    listing->runtime->next_id = next_id;
    uint64_t newest = sr_take(reader, &view, SR_RUNTIME_INTERPRETERS);
    return list_interpreters(listing, newest, sr_take(reader, &view, SR_RUNTIME_MAIN));
}

static enum sr_code_evidence best_evidence(const struct sr_runtime *runtime,
                                           const struct sr_layout *layout) {
    /* An id is taken before its interpreter is listed. One that was never seen may be yet to come,
     * and could then free code and go, between two readings and with no trace. */
    if (sr_layout_has(layout, SR_INTERPRETER_CODE_GENERATION))
        return runtime->last_made_seen ? SR_EVIDENCE_GENERATION : SR_EVIDENCE_NONE;
    /* Each interpreter counts versions by itself, and they can share a heap. */
    return runtime->whole && runtime->next_id == 1 ? SR_EVIDENCE_VERSION : SR_EVIDENCE_NONE;
}

/* Returns whether any code may have been freed since the last reading. */
static bool read_anew(struct sr_runtime *runtime, struct sr_reader *reader) {
    const struct sr_journal *journal = &reader->journal;
    struct listing listing = {runtime, reader, .previous_count = runtime->interpreters.count,
                              .code_may_have_died = !runtime->whole};
    runtime->interpreters.count = 0;
    runtime->whole = read_list(&listing);
    listing.code_may_have_died |=
        !runtime->whole || runtime->interpreters.count != listing.previous_count;
    runtime->steady = !listing.code_may_have_died && runtime->interpreters.count == 1 &&
                      !journal->exhausted && journal->claims.count <= SR_CLAIMS_OF_ONE_INTERPRETER;
    runtime->claim_count = runtime->steady ? journal->claims.count : 0;
    for (size_t i = 0; i < runtime->claim_count; i++)
        runtime->claims[i] = journal->claims.items[i];
    return listing.code_may_have_died;
}

void sr_runtime_read(struct sr_runtime *runtime, struct sr_reader *reader,
                     struct sr_code_cache *codes) {
    runtime->links = reader->journal.account;
    runtime->generations = sr_journal_open(&reader->journal);
    reader->journal.account = runtime->links;
    /* Of a steady list, the counters only rise, and only the first thread can change and change
     * back. That is one word, so a target that asks for speed can be spared the first reading. */
    bool code_may_have_died = false;
    if (runtime->steady && reader->ahead.active)
        sr_journal_recall(&reader->journal, runtime->claims, runtime->claim_count);
    else
        code_may_have_died = read_anew(runtime, reader);

    enum sr_code_evidence evidence = best_evidence(runtime, &reader->layout);
    if (evidence == SR_EVIDENCE_GENERATION && code_may_have_died && !SR_BUG(CODE_ADDRESS_REUSE))
        sr_code_cache_retire_all(codes);
    sr_code_cache_start_attempt(codes, evidence, runtime->generations);
}

void sr_runtime_end_attempt(struct sr_runtime *runtime, const struct sr_journal *journal) {
    runtime->steady = runtime->steady && sr_journal_held(journal, runtime->links) &&
                      sr_journal_held(journal, runtime->generations);
}

/* 3.11 publishes a thread state before its `next`. Later versions keep other, busier bits in the
 * same word, and publish a state only when it is whole, so there the word is not claimed. */
static bool is_initialized(struct sr_reader *reader, const struct sr_view *thread) {
    bool published_early = sr_layout_traits(&reader->layout)->publishes_thread_first;
    uint64_t status = published_early ? sr_take(reader, thread, SR_THREAD_STATUS)
                                      : sr_peek(reader, thread, SR_THREAD_STATUS);
    return (status & THREAD_INITIALIZED) != 0;
}

static bool visit_list(struct sr_reader *reader, const struct sr_interpreter *interpreter,
                       sr_thread_visitor *visit, void *context) {
    sr_account lists = reader->journal.account;
    struct sr_cycle_guard ring = {0};
    bool whole = true;
    for (uint64_t address = interpreter->first_thread; address != 0 && whole;) {
        struct sr_view thread;
        if ((sr_cycle_closes(&ring, address) && !SR_BUG(THREAD_LIST_CYCLE)) ||
            !sr_view_whole(reader, SR_KIND_THREAD, address, &thread))
            return false;
        bool member = sr_take(reader, &thread, SR_THREAD_INTERPRETER) == interpreter->address;
        uint64_t tid = sr_take(reader, &thread, SR_THREAD_NATIVE_ID); /* 0 until it runs */
        address = sr_take(reader, &thread, SR_THREAD_NEXT);
        whole = is_initialized(reader, &thread) && member &&
                (tid == 0 || visit(context, interpreter, &thread, tid));
        reader->journal.account = lists;
    }
    return whole;
}

bool sr_runtime_visit_threads(const struct sr_runtime *runtime, struct sr_reader *reader,
                              sr_thread_visitor *visit, void *context) {
    bool whole = runtime->whole;
    for (size_t i = 0; i < runtime->interpreters.count; i++)
        whole &= visit_list(reader, &runtime->interpreters.items[i], visit, context);
    return whole;
}
