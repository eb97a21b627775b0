/* Plugs the profiler and its hooks into stackrace. */
#include <Python.h>
#include <stackrace/adapter.h>

#include "profiler.h"

static void *reset(sr_host *host) {
    return new Profiler(sr_read_current, sr_runtime_address(host),
                        {sr_symbol_address(host, "PyCoro_Type"),
                         sr_symbol_address(host, "PyAsyncGen_Type"),
                         sr_symbol_address(host, "_PyAsyncGenASend_Type")});
}

static bool hook(void *state, sr_host * /*host*/, const sr_hook *hook) {
    Profiler &profiler = *static_cast<Profiler *>(state);
    if (profiler.is_locked())
        return false; /* not now: the target waits */
    switch (hook->kind) {
    case SR_HOOK_THREAD_STARTED:
        profiler.thread_started(hook->thread_id, hook->native_thread_id);
        break;
    case SR_HOOK_THREAD_ENDING:
        profiler.thread_ending(hook->thread_id);
        break;
    case SR_HOOK_CODE_FREED:
        profiler.code_freed(hook->object);
        break;
    case SR_HOOK_TASK_CREATED:
        profiler.task_created(hook->object, hook->native_thread_id, hook->inner,
                              {hook->name, hook->name_length});
        break;
    case SR_HOOK_TASK_LINKED:
        profiler.task_linked(hook->object, hook->parent);
        break;
    case SR_HOOK_TASK_DONE:
        profiler.task_done(hook->object);
        break;
    default:
        break;
    }
    return true;
}

static void sample(void *state, sr_host *host) {
    std::vector<Report> reports;
    if (!static_cast<Profiler *>(state)->sample(reports))
        sr_report_partial(host);
    for (const auto &[id, task_name, stack] : reports) {
        if (task_name)
            sr_report_task(host, id, 0, task_name->data(), task_name->size());
        else
            sr_report_thread(host, id);
        for (const Frame &frame : stack.frames)
            sr_report_frame(host, frame.name.data(), frame.name.size(), frame.file.data(),
                            frame.file.size(), frame.line);
        if (!stack.readable)
            sr_report_declined(host);
        else if (stack.cut)
            sr_report_cut(host);
    }
}

static void release(void *state) {
    delete static_cast<Profiler *>(state);
}

const sr_adapter sr_linked_adapter = {
    .abi = SR_ADAPTER_ABI,
    .name = "in-process",
    .builds = Py_STRINGIFY(PY_MAJOR_VERSION) "." Py_STRINGIFY(PY_MINOR_VERSION),
    .dialect = {.omits = SR_OMITS_NATIVE | SR_OMITS_IDLE_THREADS,
                .max_frames = Unwinder::max_frames,
                .max_string = Unwinder::max_string,
                .shows = SR_SHOWS_TASKS | SR_STITCHES_TASKS},
    .reset = reset,
    .sample = sample,
    .release = release,
    .hook = hook,
    .built_for = PY_VERSION_HEX,
    .max_stacks = Unwinder::max_list,
};
