#include "live/snapshot.h"

#include <string.h>
#include <time.h>

#include "live/remote.h"

enum {
    MOST_SAMPLES = 200,
    PAUSE_NANOSECONDS = 500000, /* lets a thread that was descheduled mid-transition go on */
    MOST_SECONDS = 5,           /* of trying again, where each sample is slow */
};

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

static bool is_readable(const json_t *entry) {
    const char *status = json_string_value(json_object_get(entry, "status"));
    return strcmp(status, status_names[SR_STACK_UNREADABLE]) != 0;
}

static json_t *find_readable(const json_t *threads, const struct sr_thread *thread) {
    for (size_t i = 0; i < json_array_size(threads); i++) {
        json_t *entry = json_array_get(threads, i);
        if (json_integer_value(json_object_get(entry, "tid")) == (json_int_t)thread->tid &&
            json_integer_value(json_object_get(entry, "interpreter")) == thread->interpreter &&
            is_readable(entry))
            return entry;
    }
    return NULL;
}

/* Takes the sample's threads, and for an unreadable one its earlier stack. True if all have one. */
static bool merge_threads(json_t *snapshot, const struct sr_sample *sample, bool native) {
    const json_t *earlier = json_object_get(snapshot, "threads");
    json_t *threads = json_array();
    bool complete = !sample->partial;
    for (size_t i = 0; i < sample->thread_count; i++) {
        const struct sr_thread *thread = &sample->threads[i];
        bool unreadable = thread->status == SR_STACK_UNREADABLE;
        json_t *kept = unreadable ? json_incref(find_readable(earlier, thread)) : NULL;
        json_array_append_new(threads, kept != NULL ? kept : describe_thread(thread, native));
        complete &= !unreadable || kept != NULL;
    }
    json_object_set_new(snapshot, "partial", json_boolean(sample->partial));
    json_object_set_new(snapshot, "threads", threads);
    return complete;
}

static void sample_threads(struct sr_unwinder *unwinder, bool native, json_t *snapshot) {
    time_t deadline = time(NULL) + MOST_SECONDS;
    for (int taken = 0; taken < MOST_SAMPLES && time(NULL) < deadline; taken++) {
        const struct sr_sample *sample = sr_unwinder_sample(unwinder);
        bool is_worse = sample->partial && json_is_false(json_object_get(snapshot, "partial"));
        if (!is_worse && merge_threads(snapshot, sample, native))
            return;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
}

json_t *sr_snapshot_json(const struct sr_attached *process,
                         const struct sr_snapshot_options *options, struct sr_error *error) {
    struct sr_target target = sr_remote_target(process->pid, process->runtime);
    struct sr_unwinder *unwinder = sr_unwinder_new(&process->layout, &target);
    if (unwinder == NULL) {
        sr_lack(error, "out of memory");
        return NULL;
    }
    json_t *snapshot = json_pack("{si ss so}", "pid", process->pid, "python",
                                 sr_layout_release(&process->layout).text, "runtime",
                                 sr_json_string(process->path));
    sample_threads(unwinder, options->native, snapshot);
    sr_unwinder_free(unwinder);
    bool complete = json_is_false(json_object_get(snapshot, "partial"));
    if (complete || sr_attached_check(process, error))
        return snapshot;
    json_decref(snapshot);
    return NULL;
}
