#include "unwinders/core/tasks.h"

#include "bugs/bugs.h"
#include "unwinders/core/parked.h"
#include "unwinders/core/threads.h"

/* If anything moved, the table is read again, because a task's parent is read from other tasks.
 * A busy loop may never hold still for that long, so later attempts read single stacks. */
enum { MOST_TABLE_READS = 3 };

static void walk_once(struct sr_tasks *tasks, struct sr_task_table_thread *thread) {
    if (thread->walked)
        return;
    struct sr_view view;
    bool readable =
        sr_view_whole(&tasks->sampler->walker.reader, SR_KIND_THREAD, thread->address, &view);
    sr_threads_walk_one(tasks->sampler, readable ? &view : NULL, thread->tid, thread->interpreter,
                        &thread->chain);
    thread->walked = true;
}

/* The links from the chain's leaf down to the task's own frame, or 0 if that is not in it. The
 * thread may have switched tasks since the task was read, so nothing else shows that it runs there.
 */
static size_t count_own_links(struct sr_walker *walker, const struct sr_chain *chain,
                              uint64_t own_frame) {
    if (chain->status == SR_STACK_UNREADABLE)
        return SR_BUG(FAILED_FRAME_COUNTED) && chain->last_address == own_frame
                   ? chain->link_count + 1
                   : 0;
    for (size_t count = chain->link_count; count > 0; count--) {
        const struct sr_link *link = &walker->links.items[chain->first_link + count - 1];
        if (link->address == own_frame ||
            (SR_BUG(TASK_SWITCH_SKEW) && link->owner == SR_OWNER_GENERATOR))
            return count;
    }
    return 0;
}

static bool find_on_threads(struct sr_tasks *tasks, struct sr_task_table_entry *entry) {
    struct sr_walker *walker = &tasks->sampler->walker;
    uint64_t own_frame = entry->root + walker->reader.layout.at[SR_GENERATOR_FRAME];
    if (SR_BUG(TASK_SWITCH_SKEW)) {
        sr_journal_waive(&walker->reader.journal, tasks->lists);
        sr_journal_waive(&walker->reader.journal, entry->account);
    }
    for (size_t i = 0; i < tasks->table.threads.count; i++) {
        struct sr_task_table_thread *thread = &tasks->table.threads.items[i];
        walk_once(tasks, thread);
        entry->link_count = count_own_links(walker, &thread->chain, own_frame);
        if (entry->link_count > 0) {
            entry->first_link = thread->chain.first_link;
            entry->runner = thread;
            return true;
        }
    }
    return false;
}

/* A new task may have taken the address since the table was read, and would not have its parent.
 */
static bool read_identity(struct sr_tasks *tasks, struct sr_task_table_entry *entry) {
    static const enum sr_field fields[] = {SR_TASK_COROUTINE, SR_TASK_NAME, SR_NO_FIELD};
    struct sr_reader *reader = tasks->objects.reader;
    struct sr_view task;
    if (!sr_view_fields(reader, fields, entry->result.id, &task))
        return false;
    uint64_t coroutine = sr_take(reader, &task, SR_TASK_COROUTINE);
    if (entry->coroutine != 0 && entry->coroutine != coroutine)
        return false;
    entry->coroutine = coroutine;
    return sr_task_names_read(&tasks->names, &tasks->objects, sr_take(reader, &task, SR_TASK_NAME),
                              &entry->result);
}

static enum sr_parked read_parked(struct sr_tasks *tasks, struct sr_task_table_entry *entry) {
    struct sr_walker *walker = &tasks->sampler->walker;
    size_t room = sr_output_room(&tasks->sampler->output, walker->links.count);
    if (!entry->result.greenlet)
        return read_identity(tasks, entry)
                   ? sr_parked_read_coroutine(walker, &tasks->objects, entry->coroutine, room,
                                              &entry->root)
                   : SR_PARKED_UNREADABLE;
    uint64_t frame_object;
    if (!sr_fetch(&walker->reader, entry->row, SR_GREENLET_FRAME, &frame_object))
        return SR_PARKED_UNREADABLE;
    entry->seen_alive |= frame_object != 0;
    /* One with no frame is running, and so is in its thread's stack, or it is not alive. */
    return frame_object == 0 ? SR_PARKED_FINISHED
                             : sr_parked_read_greenlet(walker, frame_object, room);
}

static void read_entry(struct sr_tasks *tasks, struct sr_task_table_entry *entry) {
    struct sr_walker *walker = &tasks->sampler->walker;
    entry->account = sr_journal_open(&walker->reader.journal);
    entry->first_link = walker->links.count;
    entry->runner = NULL;
    enum sr_parked parked = read_parked(tasks, entry);
    entry->link_count = walker->links.count - entry->first_link;
    entry->seen_alive |=
        parked == SR_PARKED_READ || parked == SR_PARKED_RUNNING || entry->link_count > 0;
    entry->finished = parked == SR_PARKED_FINISHED;
    entry->readable =
        parked == SR_PARKED_READ || (parked == SR_PARKED_RUNNING && find_on_threads(tasks, entry));
}

static bool has_held(struct sr_walker *walker, const struct sr_task_table_entry *entry) {
    if (!sr_journal_held(&walker->reader.journal, entry->account))
        return false;
    if (entry->runner != NULL)
        return sr_walk_confirm(walker, &entry->runner->chain);
    return sr_walk_code_held(walker, entry->first_link, entry->link_count);
}

static void settle_task(struct sr_core_sampler *sampler, struct sr_task_table_entry *entry) {
    struct sr_walker *walker = &sampler->walker;
    bool held = has_held(walker, entry);
    entry->finished &= held;
    entry->first_frame = sampler->output.frames.count;
    if (held && entry->readable &&
        sr_output_append(&sampler->output, &walker->reader.heap, &walker->links, entry->first_link,
                         entry->link_count)) {
        entry->result.status = SR_STACK_WHOLE;
        entry->result.frame_count = sampler->output.frames.count - entry->first_frame;
        entry->result.running = entry->runner != NULL;
        if (entry->runner != NULL)
            entry->result.tid = entry->runner->tid;
    }
    entry->wanted = !entry->finished && entry->result.status == SR_STACK_UNREADABLE;
}

/* Notes what tells these tasks from later ones at their addresses, as read_identity does. */
static void note_unreached(struct sr_tasks *tasks) {
    struct sr_reader *reader = tasks->objects.reader;
    reader->journal.account = tasks->lists;
    for (size_t i = tasks->reached; i < tasks->table.entries.count; i++) {
        struct sr_task_table_entry *entry = &tasks->table.entries.items[i];
        if (!entry->result.greenlet && entry->coroutine == 0)
            sr_fetch(reader, entry->result.id, SR_TASK_COROUTINE, &entry->coroutine);
    }
}

/* Reads the wanted stacks from entry `first` until the journal is full, and ends the attempt.
 * Returns whether any of those is still wanted. */
static bool attempt_stacks(struct sr_tasks *tasks, size_t first) {
    struct sr_task_table *table = &tasks->table;
    for (size_t i = 0; i < table->threads.count; i++)
        table->threads.items[i].walked = false;
    for (tasks->reached = first; tasks->reached < table->entries.count &&
                                 !sr_journal_is_full(&tasks->objects.reader->journal);
         tasks->reached++)
        if (table->entries.items[tasks->reached].wanted)
            read_entry(tasks, &table->entries.items[tasks->reached]);
    note_unreached(tasks);
    sr_attempt_verify(tasks->sampler);
    bool any_wanted = false;
    for (size_t i = first; i < tasks->reached; i++) {
        if (table->entries.items[i].wanted)
            settle_task(tasks->sampler, &table->entries.items[i]);
        any_wanted |= table->entries.items[i].wanted;
    }
    return any_wanted;
}

/* Reads the stacks that did not fit in one attempt with the table. */
static void attempt_batches(struct sr_tasks *tasks) {
    for (unsigned batch = 0; batch < SR_MOST_BATCHES && tasks->reached < tasks->table.entries.count;
         batch++) {
        size_t first = tasks->reached;
        for (unsigned attempt = 0; attempt < SR_MOST_ATTEMPTS; attempt++) {
            tasks->lists = sr_attempt_begin(tasks->sampler);
            tasks->objects.known_count = 0;
            if (!attempt_stacks(tasks, first) ||
                (attempt > 0 && !tasks->objects.reader->journal.any_broken))
                break;
        }
    }
}

/* Returns whether the table was whole. */
static bool attempt_until_settled(struct sr_tasks *tasks) {
    struct sr_core_sampler *sampler = tasks->sampler;
    struct sr_reader *reader = &sampler->walker.reader;
    size_t first_frame = sampler->output.frames.count;
    bool whole = false;
    for (unsigned attempt = 0; attempt < SR_MOST_ATTEMPTS; attempt++) {
        tasks->lists = sr_attempt_begin(sampler);
        tasks->objects.known_count = 0;
        if (attempt < MOST_TABLE_READS) {
            if (!SR_BUG(TASK_NAME_GROWTH))
                sr_task_names_drop(&tasks->names, &reader->heap);
            sampler->output.frames.count = first_frame;
            whole = sr_task_table_read(&tasks->table, &sampler->runtime, &tasks->objects,
                                       &tasks->roots);
        }
        bool wanted = attempt_stacks(tasks, 0);
        whole &= attempt >= MOST_TABLE_READS || sr_journal_held(&reader->journal, tasks->lists);
        /* The first attempt may have failed on a move that its claims did not cover. */
        bool hopeful = attempt == 0 || reader->journal.any_broken;
        if (!hopeful || !(wanted || (!whole && attempt + 1 < MOST_TABLE_READS)))
            break;
    }
    return whole;
}

void sr_tasks_sample(struct sr_tasks *tasks, struct sr_sample *sample) {
    struct sr_core_sampler *sampler = tasks->sampler;
    struct sr_reader *reader = &sampler->walker.reader;
    sample->tasks_partial = true;
    if (!sr_runtime_correct_asyncio(&sampler->runtime, reader, tasks->roots.asyncio_offsets))
        return;
    bool whole = attempt_until_settled(tasks);
    attempt_batches(tasks);
    if (!SR_VECTOR_RESERVE(&reader->heap, tasks->results, tasks->table.entries.count))
        return;
    for (size_t i = 0; i < tasks->table.entries.count; i++) {
        const struct sr_task_table_entry *entry = &tasks->table.entries.items[i];
        whole &= entry->finished || entry->seen_alive;
        if (entry->finished || !entry->seen_alive)
            continue;
        struct sr_task *task = &tasks->results.items[sample->task_count++];
        *task = entry->result;
        task->frames = sr_output_frames(&sampler->output, entry->first_frame, task->frame_count);
    }
    sample->tasks = tasks->results.items;
    sample->tasks_partial = !whole;
}

void sr_tasks_free(struct sr_tasks *tasks) {
    struct sr_heap *heap = &tasks->sampler->walker.reader.heap;
    sr_task_table_free(&tasks->table, heap);
    sr_task_names_drop(&tasks->names, heap);
    SR_VECTOR_FREE(heap, tasks->names.text);
    SR_VECTOR_FREE(heap, tasks->results);
}
