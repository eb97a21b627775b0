#include "cpython/live/snapshot.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "cpython/live/task_roots.h"

enum {
    MOST_SAMPLES = 200,
    /* Over all samples. A process that is past a limit stays so, and each sample of it is slow. */
    MOST_STACKS = SR_MAX_TASKS,
    PAUSE_NANOSECONDS = 500000, /* lets a thread that was descheduled mid-transition go on */
};

static const double MOST_SECONDS = 5; /* of trying again, where each sample is slow */

static const char *const status_names[] = {
    [SR_STACK_WHOLE] = "whole", [SR_STACK_CUT] = "cut", [SR_STACK_UNREADABLE] = "unreadable"};

static json_t *describe_frames(const struct sr_frame *frames, size_t count, bool native) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const struct sr_frame *frame = &frames[i];
        if (frame->native && !native)
            continue;
        json_t *name = sr_json_slice((struct sr_slice){frame->name, frame->name_length});
        json_t *file = sr_json_slice((struct sr_slice){frame->file, frame->file_length});
        json_t *entry = json_pack("{so so si}", "name", name, "file", file, "line", frame->line);
        if (frame->native)
            json_object_set_new(entry, "native", json_true());
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *describe_thread(const struct sr_thread *thread, bool native) {
    return json_pack("{sI sI ss so}", "tid", (json_int_t)thread->tid, "interpreter",
                     (json_int_t)thread->interpreter, "status", status_names[thread->status],
                     "frames", describe_frames(thread->frames, thread->frame_count, native));
}

static json_t *describe_id(uint64_t id) {
    return id == 0 ? json_null() : json_integer((json_int_t)id);
}

static json_t *describe_task(const struct sr_task *task, bool native) {
    return json_pack("{sI so so sb sb so ss so}", "id", (json_int_t)task->id, "name",
                     sr_json_slice((struct sr_slice){task->name, task->name_length}), "parent",
                     describe_id(task->parent), "greenlet", task->greenlet, "running",
                     task->running, "tid", describe_id(task->tid), "status",
                     status_names[task->status], "frames",
                     describe_frames(task->frames, task->frame_count, native));
}

struct merged {
    json_t *snapshot;
    json_t *readable; /* the latest entry with a stack, for each thread and task */
    json_t *shared;   /* the ids that two threads have had at once */
    bool native;
    bool complete; /* so far, in this sample */
};

struct stack_key {
    char text[48];
};

static struct stack_key key_of(uint64_t id, int64_t scope) {
    struct stack_key key;
    snprintf(key.text, sizeof key.text, "%" PRIu64 " %" PRId64, id, scope);
    return key;
}

/* Takes `entry`. In place of an unreadable one it appends the last that was readable, if any. */
static void append_best(struct merged *merged, json_t *list, json_t *entry, struct stack_key key,
                        enum sr_stack_status status) {
    json_t *best = NULL;
    if (status != SR_STACK_UNREADABLE)
        json_object_set(merged->readable, key.text, best = entry);
    else if (json_object_get(merged->shared, key.text) == NULL)
        best = json_object_get(merged->readable, key.text);
    merged->complete &= best != NULL;
    json_array_append(list, best != NULL ? best : entry);
    json_decref(entry);
}

/* On 3.11 a new thread has its creator's id until it runs. Neither may get the other's stack. */
static void note_shared_ids(struct merged *merged, const struct sr_sample *sample) {
    json_t *seen = json_object();
    for (size_t i = 0; i < sample->thread_count; i++) {
        struct stack_key key = key_of(sample->threads[i].tid, sample->threads[i].interpreter);
        json_object_set_new(json_object_get(seen, key.text) != NULL ? merged->shared : seen,
                            key.text, json_true());
    }
    json_decref(seen);
}

/* A new list in the snapshot, or null if this one is partial and an earlier one was better. */
static json_t *start_list(struct merged *merged, const char *key, const char *partial_key,
                          bool partial, size_t count) {
    merged->complete &= !partial;
    if (partial && (json_is_false(json_object_get(merged->snapshot, partial_key)) ||
                    json_array_size(json_object_get(merged->snapshot, key)) > count))
        return NULL;
    json_object_set_new(merged->snapshot, partial_key, json_boolean(partial));
    json_object_set_new(merged->snapshot, key, json_array());
    return json_object_get(merged->snapshot, key);
}

static void add_threads(struct merged *merged, const struct sr_sample *sample) {
    json_t *list = start_list(merged, "threads", "partial", sample->partial, sample->thread_count);
    note_shared_ids(merged, sample);
    for (size_t i = 0; list != NULL && i < sample->thread_count; i++) {
        const struct sr_thread *thread = &sample->threads[i];
        append_best(merged, list, describe_thread(thread, merged->native),
                    key_of(thread->tid, thread->interpreter), thread->status);
    }
}

static void add_tasks(struct merged *merged, const struct sr_sample *sample) {
    enum { TASK_SCOPE = -1, GREENLET_SCOPE = -2 }; /* no interpreter has these ids */
    json_t *list =
        start_list(merged, "tasks", "tasks_partial", sample->tasks_partial, sample->task_count);
    for (size_t i = 0; list != NULL && i < sample->task_count; i++) {
        const struct sr_task *task = &sample->tasks[i];
        append_best(merged, list, describe_task(task, merged->native),
                    key_of(task->id, task->greenlet ? GREENLET_SCOPE : TASK_SCOPE), task->status);
    }
}

static void take_samples(struct sr_unwinder *unwinder, const struct sr_snapshot_options *options,
                         json_t *snapshot) {
    struct merged merged = {snapshot, json_object(), json_object(), options->native, false};
    double deadline = sr_now() + MOST_SECONDS;
    size_t stacks = 0;
    for (int taken = 0; !merged.complete && taken < MOST_SAMPLES; taken++) {
        if (taken > 0 && (sr_now() >= deadline || stacks >= MOST_STACKS))
            break;
        if (taken > 0)
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
        const struct sr_sample *sample = sr_unwinder_sample(unwinder);
        stacks += sample->thread_count + sample->task_count;
        merged.complete = true;
        add_threads(&merged, sample);
        if (options->tasks || options->greenlets != 0)
            add_tasks(&merged, sample);
    }
    json_decref(merged.readable);
    json_decref(merged.shared);
}

size_t sr_snapshot_count(const json_t *snapshot, enum sr_stack_status status) {
    static const char *const keys[] = {"threads", "tasks"};
    size_t count = 0;
    for (size_t k = 0; k < SR_COUNT_OF(keys); k++) {
        const json_t *list = json_object_get(snapshot, keys[k]);
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *name = json_object_get(json_array_get(list, i), "status");
            count += strcmp(json_string_value(name), status_names[status]) == 0;
        }
    }
    return count;
}

static bool is_whole(const json_t *snapshot) {
    return !json_is_true(json_object_get(snapshot, "partial")) &&
           !json_is_true(json_object_get(snapshot, "tasks_partial")) &&
           sr_snapshot_count(snapshot, SR_STACK_CUT) == 0 &&
           sr_snapshot_count(snapshot, SR_STACK_UNREADABLE) == 0;
}

static bool check_result(const struct sr_attached *process, const json_t *snapshot,
                         struct sr_error *error) {
    bool has_thread = json_array_size(json_object_get(snapshot, "threads")) > 0;
    if (has_thread && json_is_true(json_object_get(snapshot, "whole")))
        return true;
    return sr_attached_check(process, error) &&
           (has_thread ||
            sr_fail(
                error,
                "no thread of process %d could be read. If %s is not a usual build of Python %s, "
                "make its layout with 'stackrace layout', and give that to --python",
                process->space.pid, process->path, sr_layout_release(&process->layout).text));
}

json_t *sr_snapshot_json(const struct sr_attached *process,
                         const struct sr_snapshot_options *options, struct sr_error *error) {
    struct sr_async_roots roots = {.greenlets = options->greenlets};
    uint64_t rows;
    if (roots.greenlets != 0 &&
        !sr_space_read(process->space, roots.greenlets, &rows, sizeof rows)) {
        sr_fail(error,
                "process %d has no table of greenlets at %#" PRIx64 ": nothing is mapped there",
                process->space.pid, roots.greenlets);
        return NULL;
    }
    if (options->tasks && !sr_find_task_roots(process, &roots, error))
        return NULL;
    struct sr_target target = sr_space_target(process->space, process->runtime);
    struct sr_unwinder *unwinder = sr_unwinder_new(&process->layout, &target);
    if (unwinder == NULL) {
        sr_lack(error, "out of memory");
        return NULL;
    }
    json_t *snapshot = json_pack("{si ss so}", "pid", process->space.pid, "python",
                                 sr_layout_release(&process->layout).text, "runtime",
                                 sr_json_string(process->path));
    sr_unwinder_follow(unwinder, &roots);
    take_samples(unwinder, options, snapshot);
    sr_unwinder_free(unwinder);
    if (options->tasks && sr_may_have_tasks_out_of_reach(process))
        json_object_set_new(snapshot, "tasks_partial", json_true());
    json_object_set_new(snapshot, "whole", json_boolean(is_whole(snapshot)));
    if (check_result(process, snapshot, error))
        return snapshot;
    json_decref(snapshot);
    return NULL;
}
