#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.h"
#include "cpython/record/capture/recorder.h"
#include "cpython/record/format.h"
#include "run/isolate/stop.h"

/* A day: longer is surely a mistake. */
#define MOST_SECONDS 86400.0

/* Long work says how far it is, and the gaps grow from the one to the other. */
#define FIRST_PROGRESS_SECONDS 5.0
#define LONGEST_PROGRESS_SECONDS 20.0

static const char *output, *after, *timeout, *recorder;
static uint64_t instructions;
static bool whole;

static const struct sr_option options[] = {
    {"output", "FILE", NULL, "Where to save the recording. Required.", .text = &output,
     .letter = 'o'},
    {"whole", NULL, NULL, "Record from the interpreter's start until it exits, or until Ctrl-C.",
     .flag = &whole},
    {"after", "SECONDS", NULL, "Open the window then, if SIGSTOP has not.", .text = &after},
    {"instructions", "N", NULL, "Close the window after this many, in all threads together.",
     .number = &instructions, .least = 1, .most = INT64_MAX},
    {"timeout", "SECONDS", "10",
     "How long to wait for the window, or for a blocked program to wake.", .text = &timeout},
    {"recorder", "NAME", NULL,
     "valgrind, or the slow stepper. The default is valgrind if it was built.", .text = &recorder},
    {0},
};

static const struct {
    const char *name, *phrase;
} endings[] = {
    [SR_ENDING_SIGNAL] = {"signal", "the program raised SIGSTOP again"},
    [SR_ENDING_INSTRUCTIONS] = {"instructions", "it reached --instructions"},
    [SR_ENDING_FULL] = {"full", "the recording reached its size limit"},
    [SR_ENDING_BLOCKED] = {"blocked", "every thread was blocked in a system call until --timeout"},
    [SR_ENDING_TIME] = {"time", "it was open for --timeout, with no --instructions or --whole"},
    [SR_ENDING_INTERRUPT] = {"interrupt", "it was interrupted"},
    [SR_ENDING_EXIT] = {"exit", "the program exited"},
    [SR_ENDING_FORK] = {"fork", "the program forked; with --whole it follows the parent"},
    [SR_ENDING_EXEC] = {"exec", "the program called exec"},
};

static bool parse_recorder(enum sr_recorder_choice *choice, struct sr_error *error) {
    if (recorder == NULL)
        return true;
    *choice = strcmp(recorder, "stepper") == 0 ? SR_STEPPING_RECORDER : SR_VALGRIND_RECORDER;
    return *choice == SR_STEPPING_RECORDER || strcmp(recorder, "valgrind") == 0 ||
           sr_fail(error, "--recorder takes valgrind or stepper, not '%s'", recorder);
}

static void show_progress(const struct sr_trace *trace, sr_instant annotated) {
    static double began, patience = FIRST_PROGRESS_SECONDS;
    const struct sr_timeline *timeline = &trace->timeline;
    if (began == 0)
        began = sr_now();
    if (sr_now() - began < patience)
        return;
    patience += SR_MIN(patience, LONGEST_PROGRESS_SECONDS);
    if (annotated == 0)
        sr_print_note("Recording: %" PRIu64 " instructions so far.%s", trace->instructions,
                      whole ? " Ctrl-C saves them." : "");
    else
        sr_print_note("Working out the true stacks: %" PRIu32 " of %" PRIu32 " stores.",
                      annotated - timeline->start, sr_timeline_end(timeline) - timeline->start);
}

static bool parse_seconds(const char *option, const char *text, double *seconds,
                          struct sr_error *error) {
    char *end = NULL;
    if (text == NULL)
        return true;
    *seconds = strtod(text, &end);
    if (*end == '\0' && *seconds > 0 && *seconds <= MOST_SECONDS)
        return true;
    return sr_fail(error, "--%s takes seconds, above 0 and up to %.0f, not '%s'", option,
                   MOST_SECONDS, text);
}

/* Before the recording, which may take minutes. */
static bool check_output(struct sr_error *error) {
    struct stat status;
    if (output == NULL || output[0] == '\0')
        return sr_fail(error, "record needs -o FILE");
    if (stat(output, &status) == 0)
        return !S_ISDIR(status.st_mode) || sr_fail(error, "%s: is a directory", output);
    char *copy = sr_strdup(output);
    bool writable = access(dirname(copy), W_OK | X_OK) == 0 ||
                    sr_fail(error, "%s: cannot write there: %s", output, strerror(errno));
    free(copy);
    return writable;
}

static void print_result(const struct sr_invocation *invocation,
                         const struct sr_recording *recording,
                         const struct sr_record_report *report, double seconds) {
    const struct sr_timeline *timeline = &recording->timeline;
    struct sr_build_name release = sr_layout_release(&timeline->layout);
    uint32_t stores = sr_timeline_end(timeline) - timeline->start;
    bool complete = report->ending == SR_ENDING_SIGNAL || report->ending == SR_ENDING_EXIT;
    struct sr_text text = {0};
    if (report->ending == SR_ENDING_EXIT)
        sr_text_printf(&text, " with status %d", report->exit_status);
    if (report->ending != SR_ENDING_SIGNAL)
        sr_print_note("The window closed because %s%s.", endings[report->ending].phrase,
                      sr_text_string(&text));
    if (invocation->json) {
        sr_print_json(json_pack(
            "{so ss ss sI sI sI sI ss sb sf}", "recording", sr_json_string(output), "python",
            release.text, "recorder", report->recorder, "instructions",
            (json_int_t)recording->instructions, "stores", (json_int_t)stores, "threads",
            (json_int_t)recording->tids.count, "accounts", (json_int_t)report->accounts, "ending",
            endings[report->ending].name, "complete", complete, "seconds", seconds));
    } else {
        sr_print_line("Recorded Python %s with %s in %.1f s: %" PRIu64 " instructions, %" PRIu32
                      " stores, %zu %s%s.",
                      release.text, report->recorder, seconds, recording->instructions, stores,
                      recording->tids.count, recording->tids.count == 1 ? "thread" : "threads",
                      complete ? "" : ", cut short");
        sr_text_clear(&text);
        sr_text_append_shell_word(&text, invocation->program);
        sr_text_printf(&text, " explore ");
        sr_text_append_shell_word(&text, output);
        sr_print_line("Search it with: %s", sr_text_string(&text));
    }
    sr_text_release(&text);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_record_options wanted = {.argv = invocation->operands,
                                       .layout = invocation->layout,
                                       .instructions = instructions,
                                       .whole = whole,
                                       .quiet = invocation->json,
                                       .interrupted = sr_interrupted,
                                       .progress = show_progress};
    struct sr_recording recording = {0};
    struct sr_record_report report;
    struct sr_error error;
    double began = sr_now();
    sr_catch_interrupts();
    bool saved = check_output(&error) && parse_seconds("after", after, &wanted.after, &error) &&
                 parse_seconds("timeout", timeout, &wanted.timeout, &error) &&
                 parse_recorder(&wanted.recorder, &error) &&
                 sr_record(&wanted, &recording, &report, &error) && (whole || !sr_interrupted()) &&
                 sr_recording_save(output, &recording, &error);
    if (saved)
        print_result(invocation, &recording, &report, sr_now() - began);
    else if (sr_interrupted() && !whole)
        sr_fail(&error, "interrupted; the program was ended, and nothing was saved");
    /* These two were not asked for in advance, so a script must not take them for success. */
    if (saved && (report.ending == SR_ENDING_FULL || report.ending == SR_ENDING_INTERRUPT))
        saved = sr_fail(&error, "%s is saved, but it stops before the program did", output);
    sr_recording_release(&recording);
    return saved ? SR_EXIT_CLEAN : sr_print_error(&error);
}

const struct sr_command sr_record_command = {
    .name = "record",
    .summary = "Record a real interpreter, store by store, as a timeline.",
    .usage = "-o FILE [OPTION...] -- PYTHON [ARGUMENT...]",
    .details =
        "Without --whole, a window is recorded. It opens when the program raises SIGSTOP, and\n"
        "closes at a second SIGSTOP or after --instructions. The default is 100 million (100,000\n"
        "for the stepper), or as many as run until --timeout. The program is then killed.\n"
        "explore, replay, shrink and regress take the recording like a case.",
    .example =
        "stackrace record -o test.rec --whole -- python3 -m unittest test_parser\n"
        "stackrace record -o calls.rec -- python3 scenarios/workloads/calls.py\n"
        "stackrace record -o server.rec --after 2.5 --instructions 20000 -- python3 server.py",
    .options = options,
    .shared = SR_TAKES_PYTHON | SR_TAKES_JSON,
    .least_operands = 1,
    .most_operands = SR_ANY_NUMBER,
    .operands_end_options = true,
    .build = SR_RUNS_UNSANITIZED,
    .run = run,
};
