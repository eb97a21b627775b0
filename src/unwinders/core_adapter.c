/* The core, plugged in through the public adapter interface like any other unwinder. */
#include <stackrace/unwind.h>

#include "bugs/bugs.h"
#include "engine/runner/host.h"
#include "layout/catalog.h"
#include "unwinders/core/watch.h"

static size_t read_target(void *host, uint64_t address, void *buffer, size_t length) {
    return sr_read_some(host, address, buffer, length);
}

static bool write_target(void *host, uint64_t address, const void *bytes, size_t length) {
    return sr_write(host, address, bytes, length);
}

static bool read_spans(void *host, const struct sr_span *spans, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!sr_read(host, spans[i].address, spans[i].buffer, spans[i].length))
            return false;
    return true;
}

static void *start(struct sr_host *host, bool batched) {
    const struct sr_layout *layout = &host->timeline->layout;
    const struct sr_layout *compiled_in =
        SR_BUG(OFFSETS_COMPILED_IN) ? sr_layout_named(sr_slice_of("3.14.0")) : NULL;
    if (compiled_in != NULL && sr_layout_same_series(layout, compiled_in))
        layout = compiled_in;
    struct sr_target target = {host, sr_runtime_address(host), read_target,
                               batched ? read_spans : NULL, write_target};
    struct sr_async_roots roots = {
        .task_sets = {sr_symbol_address(host, "asyncio.task_set"),
                      sr_symbol_address(host, "asyncio.eager_set")},
        .asyncio_offsets = sr_symbol_address(host, "asyncio.offsets"),
        .greenlets = sr_symbol_address(host, "greenlets"),
    };
    roots.tasks = roots.task_sets[0] != 0 || roots.asyncio_offsets != 0;
    struct sr_unwinder *unwinder = sr_require_memory(sr_unwinder_new(layout, &target));
    sr_unwinder_follow(unwinder, &roots);
    return unwinder;
}

static void *reset(struct sr_host *host) {
    struct sr_unwinder *unwinder = start(host, false);
    sr_unwinder_watch(unwinder, (struct sr_watch){host->on_use, host->use_context});
    return unwinder;
}

static void *reset_batched(struct sr_host *host) {
    return start(host, true);
}

static void report_frames(struct sr_host *host, const struct sr_frame *frames, size_t count,
                          enum sr_stack_status status) {
    for (size_t i = 0; i < count; i++) {
        if (frames[i].native)
            sr_report_native(host);
        else
            sr_report_frame(host, frames[i].name, frames[i].name_length, frames[i].file,
                            frames[i].file_length, frames[i].line);
        if (frames[i].loop)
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

#define EXTRAS (SR_SHOWS_TASKS | SR_SHOWS_GREENLETS | SR_SHOWS_PARENTS | SR_SHOWS_LOOPS)
#define CORE(extras)                                                                               \
    .abi = SR_ADAPTER_ABI,                                                                         \
    .dialect = {.max_frames = SR_MAX_FRAMES, .max_string = SR_MAX_STRING, .shows = (extras)},      \
    .max_stacks = SR_MAX_THREADS, .promises = {{.advances = 1}}, .sample = sample,                 \
    .release = release, .memory = memory

const struct sr_adapter sr_core_adapter = {
    .name = "core", .reset = reset, CORE(EXTRAS | SR_NOTES_USES)};
const struct sr_adapter sr_batched_core_adapter = {
    .name = "core-batched", .reset = reset_batched, CORE(EXTRAS)};
