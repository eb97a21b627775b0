#include "cpython/live/snapshot.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "cpython/live/remote.h"
#include "cpython/live/task_roots.h"

enum {
    MOST_SAMPLES = 200,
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
    bool native;
    bool complete; /* so far, in this sample */
};

/* Takes `entry`. In place of an unreadable one it appends the last that was readable, if any. */
static void append_best(struct merged *merged, json_t *list, json_t *entry, uint64_t id,
                        int64_t scope, enum sr_stack_status status) {
    char key[48];
    snprintf(key, sizeof key, "%" PRIu64 " %" PRId64, id, scope);
    if (status != SR_STACK_UNREADABLE)
        json_object_set(merged->readable, key, entry);
    json_t *best = json_object_get(merged->readable, key);
    merged->complete &= best != NULL;
    json_array_append(list, best != NULL ? best : entry);
    json_decref(entry);
}

/* A new list in the snapshot, or null if an earlier one was whole and this one is not. */
static json_t *start_list(struct merged *merged, const char *key, const char *partial_key,
                          bool partial) {
    merged->complete &= !partial;
    if (partial && json_is_false(json_object_get(merged->snapshot, partial_key)))
        return NULL;
    json_object_set_new(merged->snapshot, partial_key, json_boolean(partial));
    json_object_set_new(merged->snapshot, key, json_array());
    return json_object_get(merged->snapshot, key);
}

static void add_threads(struct merged *merged, const struct sr_sample *sample) {
    json_t *list = start_list(merged, "threads", "partial", sample->partial);
    for (size_t i = 0; list != NULL && i < sample->thread_count; i++) {
        const struct sr_thread *thread = &sample->threads[i];
        append_best(merged, list, describe_thread(thread, merged->native), thread->tid,
                    thread->interpreter, thread->status);
    }
}

static void add_tasks(struct merged *merged, const struct sr_sample *sample) {
    enum { TASK_SCOPE = -1, GREENLET_SCOPE = -2 }; /* no interpreter has these ids */
    json_t *list = start_list(merged, "tasks", "tasks_partial", sample->tasks_partial);
    for (size_t i = 0; list != NULL && i < sample->task_count; i++) {
        const struct sr_task *task = &sample->tasks[i];
        append_best(merged, list, describe_task(task, merged->native), task->id,
                    task->greenlet ? GREENLET_SCOPE : TASK_SCOPE, task->status);
    }
}

static void take_samples(struct sr_unwinder *unwinder, const struct sr_snapshot_options *options,
                         json_t *snapshot) {
    struct merged merged = {snapshot, json_object(), options->native, false};
    double deadline = sr_now() + MOST_SECONDS;
    for (int taken = 0; !merged.complete && taken < MOST_SAMPLES; taken++) {
        if (taken > 0 && sr_now() >= deadline)
            break;
        if (taken > 0)
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
        const struct sr_sample *sample = sr_unwinder_sample(unwinder);
        merged.complete = true;
        add_threads(&merged, sample);
        if (options->tasks || options->greenlets != 0)
            add_tasks(&merged, sample);
    }
    json_decref(merged.readable);
}

json_t *sr_snapshot_json(const struct sr_attached *process,
                         const struct sr_snapshot_options *options, struct sr_error *error) {
    struct sr_async_roots roots = {.greenlets = options->greenlets};
    if (options->tasks && !sr_find_task_roots(process, &roots, error))
        return NULL;
    struct sr_target target = sr_remote_target(process->pid, process->runtime);
    struct sr_unwinder *unwinder = sr_unwinder_new(&process->layout, &target);
    if (unwinder == NULL) {
        sr_lack(error, "out of memory");
        return NULL;
    }
    json_t *snapshot = json_pack("{si ss so}", "pid", process->pid, "python",
                                 sr_layout_release(&process->layout).text, "runtime",
                                 sr_json_string(process->path));
    sr_unwinder_follow(unwinder, &roots);
    take_samples(unwinder, options, snapshot);
    sr_unwinder_free(unwinder);
    bool complete = json_is_false(json_object_get(snapshot, "partial"));
    if (complete || sr_attached_check(process, error))
        return snapshot;
    json_decref(snapshot);
    return NULL;
}
