#include "unwinders/core/threads.h"

#include "bugs/bugs.h"

/* A state that is refused although nothing moves is unlikely to improve. */
enum { MOST_STILL_FAILURES = 2 };

void sr_threads_walk_one(struct sr_core_sampler *sampler, struct sr_view *thread, uint64_t tid,
                         int64_t interpreter, struct sr_chain *chain) {
    struct sr_walker *walker = &sampler->walker;
    *chain = (struct sr_chain){.status = SR_STACK_UNREADABLE,
                               .account = sr_journal_open(&walker->reader.journal)};
    if (thread != NULL && sr_take(&walker->reader, thread, SR_THREAD_NATIVE_ID) == tid)
        sr_walk_thread(walker, thread, interpreter,
                       sr_output_room(&sampler->output, walker->links.count), chain);
}

/* Each thread is walked as soon as it is met, while the copy of its state is fresh. */
static bool add_and_walk(void *context, const struct sr_interpreter *interpreter,
                         struct sr_view *thread, uint64_t tid) {
    struct sr_threads *threads = context;
    if (threads->entries.count == SR_MAX_THREADS && !SR_BUG(THREAD_LIST_CYCLE))
        return false;
    struct sr_thread_entry *entry =
        SR_VECTOR_PUSH(&threads->sampler->walker.reader.heap, threads->entries);
    if (entry == NULL)
        return false;
    *entry = (struct sr_thread_entry){
        thread->address, {tid, interpreter->id, .status = SR_STACK_UNREADABLE}, .wanted = true};
    entry->deferred = sr_journal_is_full(&threads->sampler->walker.reader.journal);
    if (!entry->deferred)
        sr_threads_walk_one(threads->sampler, thread, tid, interpreter->id, &entry->chain);
    return true;
}

static void walk_all(struct sr_threads *threads) {
    struct sr_core_sampler *sampler = threads->sampler;
    threads->entries.count = sampler->output.frames.count = 0;
    threads->lists_whole =
        sr_runtime_visit_threads(&sampler->runtime, &sampler->walker.reader, add_and_walk, threads);
}

static void walk_wanted(struct sr_threads *threads) {
    for (size_t i = 0; i < threads->entries.count; i++) {
        struct sr_thread_entry *entry = &threads->entries.items[i];
        entry->deferred =
            entry->wanted && sr_journal_is_full(&threads->sampler->walker.reader.journal);
        if (!entry->wanted || entry->deferred)
            continue;
        struct sr_view thread;
        bool readable = sr_view_whole(&threads->sampler->walker.reader, SR_KIND_THREAD,
                                      entry->address, &thread);
        sr_threads_walk_one(threads->sampler, readable ? &thread : NULL, entry->result.tid,
                            entry->result.interpreter, &entry->chain);
    }
}

static void settle(struct sr_core_sampler *sampler, struct sr_thread_entry *entry) {
    struct sr_walker *walker = &sampler->walker;
    const struct sr_chain *chain = &entry->chain;
    if (!sr_walk_confirm(walker, chain))
        return;
    entry->first_frame = sampler->output.frames.count;
    if (chain->status == SR_STACK_UNREADABLE ||
        !sr_output_append(&sampler->output, &walker->reader.heap, &walker->links, chain->first_link,
                          chain->link_count)) {
        entry->wanted = ++entry->still_failures < MOST_STILL_FAILURES;
        return;
    }
    entry->result.status = chain->status;
    entry->result.frame_count = sampler->output.frames.count - entry->first_frame;
    entry->wanted = false;
}

/* Returns whether any thread is still wanted. */
static bool settle_all(struct sr_threads *threads) {
    bool any_wanted = false;
    for (size_t i = 0; i < threads->entries.count; i++) {
        struct sr_thread_entry *entry = &threads->entries.items[i];
        if (entry->wanted && !entry->deferred)
            settle(threads->sampler, entry);
        any_wanted |= entry->wanted;
    }
    return any_wanted;
}

void sr_threads_sample(struct sr_threads *threads) {
    bool lists_wanted = true;
    bool stacks_wanted = true;
    unsigned still_failures = 0;
    unsigned batches = 0;
    for (unsigned attempt = 0;
         attempt < SR_MOST_ATTEMPTS + batches && (lists_wanted || stacks_wanted); attempt++) {
        sr_readahead_start(&threads->sampler->walker.reader.ahead);
        sr_account lists = sr_attempt_begin(threads->sampler);
        if (lists_wanted)
            walk_all(threads);
        else
            walk_wanted(threads);
        sr_attempt_verify(threads->sampler);
        sr_readahead_stop(&threads->sampler->walker.reader.ahead);
        stacks_wanted = settle_all(threads);
        if (lists_wanted && !sr_journal_held(&threads->sampler->walker.reader.journal, lists))
            threads->lists_whole = false;
        else if (lists_wanted)
            lists_wanted = !threads->lists_whole && ++still_failures < MOST_STILL_FAILURES;
        /* Reading the lists again would start the stacks again too, and never reach the last. */
        if (sr_journal_is_full(&threads->sampler->walker.reader.journal)) {
            lists_wanted &= attempt == 0;
            batches += batches < SR_MOST_BATCHES;
        }
    }
}

void sr_threads_publish(struct sr_threads *threads, struct sr_sample *sample) {
    sample->partial = true;
    if (!SR_VECTOR_RESERVE(&threads->sampler->walker.reader.heap, threads->results,
                           threads->entries.count))
        return;
    for (size_t i = 0; i < threads->entries.count; i++) {
        const struct sr_thread_entry *entry = &threads->entries.items[i];
        if (SR_BUG(ONE_THREAD_FAILS_ALL) && entry->result.status == SR_STACK_UNREADABLE)
            return;
        threads->results.items[i] = entry->result;
        threads->results.items[i].frames = sr_output_frames(
            &threads->sampler->output, entry->first_frame, entry->result.frame_count);
    }
    sample->threads = threads->results.items;
    sample->thread_count = threads->entries.count;
    sample->partial = !threads->lists_whole;
}

void sr_threads_free(struct sr_threads *threads) {
    struct sr_heap *heap = &threads->sampler->walker.reader.heap;
    SR_VECTOR_FREE(heap, threads->entries);
    SR_VECTOR_FREE(heap, threads->results);
}
