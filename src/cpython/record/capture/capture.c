#include "cpython/record/capture/capture.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/paths.h"
#include "cpython/live/attach.h"
#include "cpython/live/remote.h"
#include "cpython/record/annotate.h"
#include "cpython/record/capture/describe.h"
#include "cpython/record/capture/mappings.h"
#include "cpython/record/capture/stepper.h"
#include "cpython/record/capture/valgrind.h"
#include "cpython/record/validate.h"

static bool find_tool(struct sr_text *path, struct sr_error *error) {
    if (!sr_path_of_sibling("stackrace-valgrind", path, error))
        return sr_lack(error, "stackrace was built without Valgrind: install it, and build again");
    return access(sr_path_of_temporaries(), W_OK) == 0 ||
           sr_lack(error, "Valgrind must write in %s: set TMPDIR", sr_path_of_temporaries());
}

/* Returns false. Valgrind raises SIGILL for an instruction that it lacks, as it does AVX-512. */
static bool suggest_stepper(const struct sr_capture *capture) {
    const struct sr_traced_thread *thread = capture->tracee.threads.items;
    struct sr_error *error = capture->window.error, cause = *error;
    if (capture->tool.length > 0 && thread->state == SR_TASK_ENDED && WIFSIGNALED(thread->status) &&
        WTERMSIG(thread->status) == SIGILL)
        sr_fail(error, "%s; if Valgrind lacks the instruction, give --recorder stepper",
                cause.text);
    return false;
}

bool sr_capture_start(struct sr_capture *capture, const struct sr_record_options *options,
                      char *const *command, struct sr_error *error) {
    capture->options = *options;
    capture->tracee.interrupted = options->interrupted;
    if (options->recorder != SR_STEPPING_RECORDER && find_tool(&capture->tool, error))
        capture->tracee.valgrind = capture->tool.bytes;
    else if (options->recorder == SR_VALGRIND_RECORDER)
        return false;
    return sr_tracee_start(&capture->tracee, command, options->quiet, error);
}

/* It has no frame yet, since the first one needs a chunk to be mapped. The links must lead back:
 * while the loader is still mapping libpython, other bytes of the file lie where the runtime will.
 */
static bool has_thread(pid_t pid, const void *layout) {
    struct sr_attached process;
    struct sr_error ignored;
    if (!sr_attach(pid, layout, &process, &ignored))
        return false;
    const int32_t *at = process.layout.at;
    uint64_t interpreter = sr_remote_word(pid, process.runtime + at[SR_RUNTIME_INTERPRETERS]);
    uint64_t thread = sr_remote_word(pid, interpreter + at[SR_INTERPRETER_THREADS]);
    bool linked = sr_remote_word(pid, thread + at[SR_THREAD_INTERPRETER]) == interpreter;
    sr_attached_release(&process);
    return linked;
}

bool sr_capture_run_to_window(struct sr_capture *capture, bool at_start, struct sr_error *error) {
    const struct sr_record_options *options = &capture->options;
    struct sr_opening opening = {.seconds = options->after > 0 ? options->after : options->timeout,
                                 .on_time = options->after > 0,
                                 .delay = sr_valgrind_delay,
                                 .is_ready = at_start ? has_thread : NULL,
                                 .context = options->layout};
    sr_trace_release(&capture->trace);
    sr_recording_release(&capture->process);
    capture->trace = (struct sr_trace){.progress = options->progress};
    capture->window =
        (struct sr_window){.tracee = &capture->tracee, .trace = &capture->trace, .error = error};
    return sr_tracee_run_to_window(&capture->tracee, &opening, error) || suggest_stepper(capture);
}

static struct sr_window_limits choose_limits(const struct sr_record_options *options,
                                             bool is_fast) {
    struct sr_window_limits limits = {options->instructions, .timeout = options->timeout,
                                      .whole = options->whole, .long_turns = options->long_turns};
    if (options->instructions == 0 && options->whole) {
        limits.instructions = INT64_MAX;
    } else if (options->instructions == 0) {
        limits.instructions = is_fast ? SR_VALGRIND_INSTRUCTIONS : SR_STEPPER_INSTRUCTIONS;
        limits.seconds = options->timeout;
    }
    return limits;
}

bool sr_capture_hold(struct sr_capture *capture) {
    struct sr_window *window = &capture->window;
    window->channel = sr_valgrind_channel(capture->tracee.pid);
    window->recorder = window->channel != 0 ? &sr_valgrind : &sr_stepper;
    window->limits = choose_limits(&capture->options, window->channel != 0);
    if (!window->recorder->hold(window) ||
        !sr_describe_interpreter(window, capture->options.layout))
        return false;
    return window->channel != 0 || capture->options.recorder != SR_VALGRIND_RECORDER ||
           sr_lack(window->error, "the program cannot run under Valgrind: give --recorder stepper");
}

static void add_mappings(struct sr_capture *capture) {
    struct sr_maps maps = {0};
    capture->window.recorder->read_maps(&capture->window, &maps);
    if (capture->first.mappings.count == 0)
        sr_mappings_add(&capture->first, &maps, NULL);
    sr_mappings_add(&capture->process, &maps, &capture->first);
    sr_maps_release(&maps);
}

bool sr_capture_record(struct sr_capture *capture) {
    sr_describe_process(&capture->window, capture->options.argv, &capture->process);
    add_mappings(capture);
    if (!sr_window_record(&capture->window))
        return suggest_stepper(capture);
    add_mappings(capture);
    sr_mappings_add_transient(&capture->process, &capture->trace.timeline);
    return true;
}

/* A search of such a window would find nothing, and say that all is well. */
static bool check_not_empty(const struct sr_trace *trace, struct sr_error *error) {
    if (trace->timeline.truth.strands.count == 0)
        return sr_fail(error, "the window holds no Python thread: it opened before the interpreter "
                              "had started, or after it had finished");
    return trace->instructions > 0 ||
           sr_fail(error, "%s",
                   trace->ending == SR_ENDING_BLOCKED ? SR_SLEPT_THROUGH_WINDOW
                                                      : "the program did nothing in the window");
}

bool sr_capture_finish(struct sr_capture *capture, struct sr_recording *recording,
                       struct sr_record_report *report) {
    struct sr_trace *trace = &capture->trace;
    struct sr_recording *made = &capture->process;
    if (!sr_annotate(trace, capture->window.error) ||
        !check_not_empty(trace, capture->window.error))
        return false;
    for (size_t i = 0; i < trace->tids.count; i++)
        *SR_PUSH(made->tids) = trace->tids.items[i];
    made->instructions = trace->instructions;
    made->timeline = trace->timeline;
    trace->timeline = (struct sr_timeline){0};
    /* What could not be loaded again is better refused now. */
    const char *fault = sr_recording_fault(made);
    if (fault != NULL)
        return sr_fail(capture->window.error, "the window cannot be saved: %s", fault);
    *recording = *made;
    *made = (struct sr_recording){0};
    *report = (struct sr_record_report){capture->window.recorder->name, trace->ending,
                                        trace->exit_status, trace->accounts.count};
    return true;
}

void sr_capture_release(struct sr_capture *capture) {
    sr_tracee_kill(&capture->tracee);
    sr_trace_release(&capture->trace);
    sr_recording_release(&capture->process);
    sr_recording_release(&capture->first);
    sr_text_release(&capture->tool);
}
