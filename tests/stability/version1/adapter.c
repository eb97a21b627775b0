/* An adapter as a user of 0.1 wrote it, around the public core. It sets every member. */
#include <stackrace/adapter.h>
#include <stackrace/unwind.h>

static size_t read_target(void *host, uint64_t address, void *buffer, size_t length) {
    return sr_read_some(host, address, buffer, length);
}

static bool write_target(void *host, uint64_t address, const void *bytes, size_t length) {
    return sr_write(host, address, bytes, length);
}

static void *reset(struct sr_host *host) {
    struct sr_target target = {host, sr_runtime_address(host), read_target, NULL, write_target};
    struct sr_async_roots roots = {
        .task_sets = {sr_symbol_address(host, "asyncio.task_set"),
                      sr_symbol_address(host, "asyncio.eager_set")},
        .asyncio_offsets = sr_symbol_address(host, "asyncio.offsets"),
        .greenlets = sr_symbol_address(host, "greenlets"),
    };
    roots.tasks = roots.task_sets[0] != 0 || roots.asyncio_offsets != 0;
    struct sr_unwinder *unwinder = sr_unwinder_new(
        sr_layout_nearest(sr_python_version(host), sr_python_free_threaded(host)), &target);
    sr_unwinder_follow(unwinder, &roots);
    return unwinder;
}

static void report_frames(struct sr_host *host, const struct sr_frame *frames, size_t count,
                          enum sr_stack_status status) {
    for (const struct sr_frame *frame = frames; count > 0; frame++, count--) {
        if (frame->native)
            sr_report_native(host);
        else
            sr_report_frame(host, frame->name, frame->name_length, frame->file, frame->file_length,
                            frame->line);
        if (frame->loop)
            sr_report_loop(host);
    }
    if (status == SR_STACK_CUT)
        sr_report_cut(host);
    if (status == SR_STACK_UNREADABLE)
        sr_report_declined(host);
}

static void sample(void *unwinder, struct sr_host *host) {
    const struct sr_sample *taken = sr_unwinder_sample(unwinder);
    for (size_t i = 0; i < taken->thread_count; i++) {
        const struct sr_thread *thread = &taken->threads[i];
        sr_report_thread(host, thread->tid);
        report_frames(host, thread->frames, thread->frame_count, thread->status);
    }
    for (size_t i = 0; i < taken->task_count; i++) {
        const struct sr_task *task = &taken->tasks[i];
        if (task->greenlet)
            sr_report_greenlet(host, task->id, task->parent);
        else
            sr_report_task(host, task->id, task->parent, task->name, task->name_length);
        report_frames(host, task->frames, task->frame_count, task->status);
    }
    if (taken->partial || taken->tasks_partial)
        sr_report_partial(host);
}

static void release(void *unwinder) {
    sr_unwinder_free(unwinder);
}

static size_t memory(void *unwinder) {
    return sr_unwinder_memory(unwinder);
}

static const struct sr_symbol symbols[] = {{"PyCode_Type", 0x7000a0}, {NULL, 0}};

const struct sr_adapter sr_linked_adapter = {
    .abi = SR_ADAPTER_ABI,
    .name = "version1",
    .builds = "3.12 3.14",
    .dialect = {.omits = SR_OMITS_IDLE_THREADS,
                .max_frames = SR_MAX_FRAMES,
                .max_string = SR_MAX_STRING,
                .shows = SR_SHOWS_TASKS | SR_SHOWS_GREENLETS | SR_SHOWS_PARENTS | SR_SHOWS_LOOPS},
    .promises = {{.advances = 1, .verdicts = SR_VERDICT_BIT(SR_TORN)}},
    .symbols = symbols,
    .reset = reset,
    .sample = sample,
    .release = release,
    .memory = memory,
};
