#include "cpython/record/capture/recorder.h"

#include "base/paths.h"
#include "cpython/live/attach.h"
#include "cpython/record/annotate.h"
#include "cpython/record/capture/describe.h"
#include "cpython/record/capture/stepper.h"
#include "cpython/record/capture/valgrind.h"
#include "cpython/record/validate.h"

static bool find_tool(enum sr_recorder_choice choice, struct sr_text *path,
                      struct sr_error *error) {
    if (choice != SR_STEPPING_RECORDER && sr_path_of_sibling("stackrace-valgrind", path, error))
        return true;
    sr_text_release(path);
    return choice != SR_VALGRIND_RECORDER ||
           sr_lack(error,
                   "stackrace was built without Valgrind: install valgrind, and build again");
}

/* The interpreter has its first thread, and has yet to map the first chunk of frames. */
static bool has_interpreter(pid_t pid, const void *layout) {
    struct sr_attached process;
    struct sr_error ignored;
    if (!sr_attach(pid, layout, &process, &ignored))
        return false;
    sr_attached_release(&process);
    return true;
}

static bool open_window(const struct sr_record_options *options, struct sr_window *window) {
    struct sr_opening opening = {.seconds = options->after > 0 ? options->after : options->timeout,
                                 .on_time = options->after > 0,
                                 .delay = sr_valgrind_delay,
                                 .is_ready =
                                     options->whole && options->after == 0 ? has_interpreter : NULL,
                                 .context = options->layout};
    if (!sr_tracee_run_to_window(window->tracee, &opening, window->error))
        return false;
    window->channel = sr_valgrind_channel(window->tracee->pid);
    window->recorder = window->channel != 0 ? &sr_valgrind : &sr_stepper;
    window->limits = (struct sr_window_limits){options->instructions, .timeout = options->timeout,
                                               .whole = options->whole};
    if (options->instructions == 0 && options->whole) {
        window->limits.instructions = INT64_MAX;
    } else if (options->instructions == 0) {
        window->limits.instructions =
            window->channel != 0 ? SR_VALGRIND_INSTRUCTIONS : SR_STEPPER_INSTRUCTIONS;
        window->limits.seconds = options->timeout;
    }
    return window->recorder->hold(window) && sr_describe_interpreter(window, options->layout) &&
           (window->channel != 0 || options->recorder != SR_VALGRIND_RECORDER ||
            sr_lack(window->error,
                    "the program could not be run under Valgrind: give --recorder stepper"));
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

static bool add_truth(struct sr_trace *trace, struct sr_recording *recording,
                      struct sr_error *error) {
    if (!sr_annotate(trace, error) || !check_not_empty(trace, error))
        return false;
    for (size_t i = 0; i < trace->tids.count; i++)
        *SR_PUSH(recording->tids) = trace->tids.items[i];
    recording->instructions = trace->instructions;
    recording->timeline = trace->timeline;
    trace->timeline = (struct sr_timeline){0};
    /* What could not be loaded again is better refused now. */
    const char *fault = sr_recording_fault(recording);
    return fault == NULL || sr_fail(error, "the window cannot be saved: %s", fault);
}

bool sr_record(const struct sr_record_options *options, struct sr_recording *recording,
               struct sr_record_report *report, struct sr_error *error) {
    struct sr_text tool = {0};
    struct sr_trace trace = {.progress = options->progress};
    sr_recording_release(recording);
    if (!find_tool(options->recorder, &tool, error))
        return false;
    struct sr_tracee tracee = {options->interrupted, tool.bytes, .pid = 0};
    struct sr_window window = {.tracee = &tracee, .trace = &trace, .error = error};
    bool recorded = sr_tracee_start(&tracee, options->argv, options->quiet, error) &&
                    open_window(options, &window);
    if (recorded) {
        sr_describe_process(&window, options->argv, recording);
        recorded = sr_window_record(&window);
    }
    sr_tracee_kill(&tracee);
    recorded = recorded && add_truth(&trace, recording, error);
    if (recorded)
        *report = (struct sr_record_report){window.recorder->name, trace.ending, trace.exit_status,
                                            trace.accounts.count};
    else
        sr_recording_release(recording);
    sr_trace_release(&trace);
    sr_text_release(&tool);
    return recorded;
}
