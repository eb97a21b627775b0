/* A sample is a few attempts. Each reads the threads that are still wanted, reads its claims again,
 * and keeps the stacks that held. */
#include <stackrace/unwind.h>
#include <stdlib.h>

#include "bugs/bugs.h"
#include "unwind/frames_out.h"
#include "unwind/readahead.h"
#include "unwind/runtime.h"
#include "unwind/walk.h"

enum {
    /* Two would do for one move of the target. The rest are for a thread in a hot loop. */
    MOST_ATTEMPTS = 12,
    /* A state that is refused although nothing moves is unlikely to improve. */
    MOST_STILL_FAILURES = 2,
    THREAD_INITIALIZED = 1, /* in its status */
};

struct thread_entry {
    uint64_t address;
    struct sr_thread result;
    size_t first_frame;
    struct sr_chain chain;
    unsigned still_failures;
    bool wanted;
};

struct sr_unwinder {
    struct sr_walker walker;
    struct sr_runtime runtime;
    struct sr_readahead ahead;
    SR_VECTOR(struct thread_entry) entries;
    SR_VECTOR(struct sr_thread) threads;
    sr_frames frames;
    struct sr_sample sample;
};

struct sr_unwinder *sr_unwinder_new(const struct sr_layout *layout,
                                    const struct sr_target *target) {
    struct sr_unwinder *unwinder = calloc(1, sizeof *unwinder);
    if (unwinder == NULL)
        return NULL;
    struct sr_reader *reader = &unwinder->walker.reader;
    reader->layout = *layout;
    reader->target = sr_readahead_wrap(&unwinder->ahead, target, &reader->heap);
    reader->heap.used = sizeof *unwinder;
    reader->journal.heap = &reader->heap;
    return unwinder;
}

size_t sr_unwinder_memory(const struct sr_unwinder *unwinder) {
    return unwinder->walker.reader.heap.used;
}

void sr_unwinder_free(struct sr_unwinder *unwinder) {
    if (unwinder == NULL)
        return;
    struct sr_heap *heap = &unwinder->walker.reader.heap;
    SR_VECTOR_FREE(heap, unwinder->runtime.interpreters);
    SR_VECTOR_FREE(heap, unwinder->entries);
    SR_VECTOR_FREE(heap, unwinder->threads);
    SR_VECTOR_FREE(heap, unwinder->frames);
    sr_readahead_free(&unwinder->ahead);
    sr_walker_free(&unwinder->walker);
    free(unwinder);
}

static void walk_entry(struct sr_unwinder *unwinder, struct thread_entry *entry,
                       struct sr_view *thread) {
    struct sr_reader *reader = &unwinder->walker.reader;
    size_t used = unwinder->frames.count + unwinder->walker.links.count;
    size_t room = used < SR_MAX_SAMPLE_FRAMES ? SR_MAX_SAMPLE_FRAMES - used : 0;
    entry->chain = (struct sr_chain){.status = SR_STACK_UNREADABLE,
                                     .account = sr_journal_open(&reader->journal)};
    /* Another thread may have taken this thread state's place. */
    if (thread != NULL && sr_take(reader, thread, SR_THREAD_NATIVE_ID) == entry->result.tid)
        sr_walk_thread(&unwinder->walker, thread, entry->result.interpreter,
                       room < SR_MAX_FRAMES ? room : SR_MAX_FRAMES, &entry->chain);
}

static bool add_entry(struct sr_unwinder *unwinder, struct sr_view *thread, uint64_t tid,
                      int64_t interpreter) {
    if (unwinder->entries.count == SR_MAX_THREADS && !SR_BUG(THREAD_LIST_CYCLE))
        return false;
    struct thread_entry *entry = SR_VECTOR_PUSH(&unwinder->walker.reader.heap, unwinder->entries);
    if (entry == NULL)
        return false;
    *entry = (struct thread_entry){
        thread->address, {tid, interpreter, .status = SR_STACK_UNREADABLE}, .wanted = true};
    walk_entry(unwinder, entry, thread);
    return true;
}

/* Each thread is walked as soon as it is met, while the copy of its state is fresh. */
static bool walk_thread_list(struct sr_unwinder *unwinder, const struct sr_interpreter *interpreter,
                             sr_account lists) {
    struct sr_reader *reader = &unwinder->walker.reader;
    struct sr_ring_guard ring = {0};
    for (uint64_t address = interpreter->first_thread; address != 0;) {
        struct sr_view thread;
        reader->journal.account = lists;
        if ((sr_ring_closes(&ring, address) && !SR_BUG(THREAD_LIST_CYCLE)) ||
            !sr_view_whole(reader, SR_KIND_THREAD, address, &thread))
            return false;
        /* 3.11 publishes a thread state before its `next`. The other status bits change often, so
         * the interpreter and the link stand for this one in the second reading. */
        bool initialized = (sr_peek(reader, &thread, SR_THREAD_STATUS) & THREAD_INITIALIZED) != 0;
        bool member = sr_take(reader, &thread, SR_THREAD_INTERPRETER) == interpreter->address;
        address = sr_take(reader, &thread, SR_THREAD_NEXT);
        if (sr_layout_minor(&reader->layout) == 11)
            sr_take(reader, &thread, SR_THREAD_STATUS);
        uint64_t tid = sr_take(reader, &thread, SR_THREAD_NATIVE_ID); /* 0 until it runs */
        if (!initialized || !member ||
            (tid != 0 && !add_entry(unwinder, &thread, tid, interpreter->id)))
            return false;
    }
    return true;
}

static bool walk_all_threads(struct sr_unwinder *unwinder, sr_account lists) {
    bool whole = unwinder->runtime.whole;
    unwinder->entries.count = unwinder->frames.count = 0;
    for (size_t i = 0; i < unwinder->runtime.interpreters.count; i++)
        whole &= walk_thread_list(unwinder, &unwinder->runtime.interpreters.items[i], lists);
    return whole;
}

static void walk_wanted_threads(struct sr_unwinder *unwinder) {
    for (size_t i = 0; i < unwinder->entries.count; i++) {
        struct thread_entry *entry = &unwinder->entries.items[i];
        struct sr_view thread;
        if (entry->wanted)
            walk_entry(
                unwinder, entry,
                sr_view_whole(&unwinder->walker.reader, SR_KIND_THREAD, entry->address, &thread)
                    ? &thread
                    : NULL);
    }
}

static void settle_entry(struct sr_unwinder *unwinder, struct thread_entry *entry) {
    struct sr_walker *walker = &unwinder->walker;
    const struct sr_chain *chain = &entry->chain;
    if (!sr_walk_confirm(walker, chain))
        return;
    entry->first_frame = unwinder->frames.count;
    if (chain->status == SR_STACK_UNREADABLE ||
        !sr_frames_append(&unwinder->frames, &walker->reader.heap, &walker->links,
                          chain->first_link, chain->link_count)) {
        entry->wanted = ++entry->still_failures < MOST_STILL_FAILURES;
        return;
    }
    entry->result.status = chain->status;
    entry->result.frame_count = unwinder->frames.count - entry->first_frame;
    entry->wanted = false;
}

/* Returns whether any thread is still wanted. */
static bool settle_entries(struct sr_unwinder *unwinder) {
    bool any_wanted = false;
    for (size_t i = 0; i < unwinder->entries.count; i++) {
        struct thread_entry *entry = &unwinder->entries.items[i];
        if (entry->wanted)
            settle_entry(unwinder, entry);
        any_wanted |= entry->wanted;
    }
    return any_wanted;
}

/* Returns whether the lists were read whole. */
static bool attempt_until_settled(struct sr_unwinder *unwinder) {
    struct sr_walker *walker = &unwinder->walker;
    struct sr_journal *journal = &walker->reader.journal;
    bool lists_whole = false;
    bool lists_wanted = true;
    bool threads_wanted = true;
    unsigned still_failures = 0;
    for (unsigned attempt = 0; attempt < MOST_ATTEMPTS && (lists_wanted || threads_wanted);
         attempt++) {
        sr_readahead_start(&unwinder->ahead);
        sr_journal_restart(journal);
        walker->links.count = 0;
        sr_account lists = sr_journal_open(journal);
        sr_runtime_read(&unwinder->runtime, &walker->reader, &walker->codes);
        if (lists_wanted)
            lists_whole = walk_all_threads(unwinder, lists);
        else
            walk_wanted_threads(unwinder);

        sr_journal_verify(journal, &walker->reader.target);
        sr_readahead_stop(&unwinder->ahead);
        sr_code_cache_end_attempt(&walker->codes, journal);
        threads_wanted = settle_entries(unwinder);
        if (lists_wanted && !sr_journal_held(journal, lists))
            lists_whole = false;
        else if (lists_wanted)
            lists_wanted = !lists_whole && ++still_failures < MOST_STILL_FAILURES;
    }
    return lists_whole;
}

static bool publish_threads(struct sr_unwinder *unwinder) {
    if (!SR_VECTOR_RESERVE(&unwinder->walker.reader.heap, unwinder->threads,
                           unwinder->entries.count))
        return false;
    for (size_t i = 0; i < unwinder->entries.count; i++) {
        const struct thread_entry *entry = &unwinder->entries.items[i];
        if (SR_BUG(ONE_THREAD_FAILS_ALL) && entry->result.status == SR_STACK_UNREADABLE)
            return false;
        unwinder->threads.items[i] = entry->result;
        if (entry->result.frame_count > 0)
            unwinder->threads.items[i].frames = &unwinder->frames.items[entry->first_frame];
    }
    unwinder->sample.threads = unwinder->threads.items;
    unwinder->sample.thread_count = unwinder->entries.count;
    return true;
}

const struct sr_sample *sr_unwinder_sample(struct sr_unwinder *unwinder) {
    struct sr_walker *walker = &unwinder->walker;
    unwinder->sample = (struct sr_sample){.partial = true};
    sr_code_cache_start_sample(&walker->codes, &walker->reader.heap);
    if (sr_runtime_correct_layout(&unwinder->runtime, &walker->reader)) {
        bool lists_whole = attempt_until_settled(unwinder);
        unwinder->sample.partial = !publish_threads(unwinder) || !lists_whole;
        sr_anchors_end_sample(&walker->anchors, &walker->reader.heap);
    }
    return &unwinder->sample;
}
