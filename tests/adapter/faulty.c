/* The core behind an adapter that makes the mistake named in $FAULT. */
#include <stackrace/adapter.h>
#include <stackrace/unwind.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char markup[] = "<img src=x></td>&amp;\033[2J\xff";

static bool has_fault(const char *name) {
    const char *fault = getenv("FAULT");
    return fault != NULL && strcmp(fault, name) == 0;
}

static size_t read_target(void *context, uint64_t address, void *buffer, size_t length) {
    (void)context;
    if (has_fault("local-read"))
        memcpy(buffer, (const void *)address, length);
    return sr_read_current(address, buffer, length) != has_fault("inverted-read") ? length : 0;
}

static void *reset(struct sr_host *host) {
    struct sr_target target = {.runtime = sr_runtime_address(host), .read = read_target};
    return sr_unwinder_new(
        sr_layout_nearest(sr_python_version(host), sr_python_free_threaded(host)), &target);
}

__attribute__((noinline)) static void drop_name(char *name) {
    free(name);
}

__attribute__((noinline)) static void report_freed_name(struct sr_host *host,
                                                        struct sr_frame frame) {
    char *name = strndup(frame.name, frame.name_length);
    drop_name(name);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the mistake
    sr_report_frame(host, name, frame.name_length, frame.file, frame.file_length, frame.line);
}

static void report_frame(struct sr_host *host, struct sr_frame frame) {
    static int32_t frames_ever_reported;
    if (has_fault("left-over"))
        frame.line += frames_ever_reported++;
    if (has_fault("unsteady"))
        frame.line += getpid();
    if (has_fault("wrong-line"))
        frame.line++;
    if (has_fault("short-path") && frame.file_length > 1024)
        frame.file_length = 1024;
    if (has_fault("markup")) {
        frame.name = markup;
        frame.name_length = sizeof markup - 1;
    }
    if (frame.native)
        sr_report_native(host);
    else if (has_fault("use-after-free") && frame.name[0] == 'h')
        report_freed_name(host, frame);
    else
        sr_report_frame(host, frame.name, frame.name_length, frame.file, frame.file_length,
                        frame.line);
}

static bool is_known_to_host(struct sr_host *host, uint64_t tid, uint64_t *thread_id) {
    uint64_t native_id = 0;
    for (size_t i = 0; sr_thread_at(host, i, thread_id, &native_id); i++)
        if (native_id == tid)
            return true;
    return false;
}

static void sample(void *state, struct sr_host *host) {
    if (has_fault("no-reads"))
        return;
    const struct sr_sample *taken = sr_unwinder_sample(state);
    if (taken->partial)
        sr_report_partial(host);
    for (size_t i = 0; i < taken->thread_count; i++) {
        const struct sr_thread *thread = &taken->threads[i];
        uint64_t id = 0;
        if (!is_known_to_host(host, thread->tid, &id))
            continue;
        sr_report_thread(host, has_fault("wrong-id") ? i : id);
        for (size_t j = 0; j < thread->frame_count && !has_fault("no-frames"); j++)
            report_frame(host,
                         thread->frames[has_fault("root-first") ? thread->frame_count - 1 - j : j]);
        if (thread->status == SR_STACK_UNREADABLE)
            sr_report_declined(host);
    }
}

static void release(void *state) {
    sr_unwinder_free(state);
}

const struct sr_adapter sr_linked_adapter = {
    .abi = SR_ADAPTER_ABI,
    .name = "faulty",
    .builds = "3.12",
    .reset = reset,
    .sample = sample,
    .release = release,
};
