/* All that it takes to plug the example into stackrace. */
#include <Python.h>
#include <stackrace/adapter.h>

#include "unwinder.h"

static void *reset(sr_host *host) {
    return new Unwinder(sr_read_current, sr_runtime_address(host));
}

static void sample(void *state, sr_host *host) {
    Sample sample = static_cast<Unwinder *>(state)->sample();
    if (!sample.complete)
        sr_report_partial(host);
    for (const Stack &stack : sample.stacks) {
        sr_report_thread(host, stack.thread_id);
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
    delete static_cast<Unwinder *>(state);
}

const sr_adapter sr_linked_adapter = {
    .abi = SR_ADAPTER_ABI,
    .name = "example",
    .builds = Py_STRINGIFY(PY_MAJOR_VERSION) "." Py_STRINGIFY(PY_MINOR_VERSION),
    .dialect = {.omits = SR_OMITS_NATIVE,
                .max_frames = Unwinder::max_frames,
                .max_string = Unwinder::max_string},
    .reset = reset,
    .sample = sample,
    .release = release,
    .built_for = PY_VERSION_HEX,
    .max_stacks = Unwinder::max_list,
};
