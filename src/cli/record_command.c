#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/output.h"
#include "cpython/record/capture/recorder.h"
#include "cpython/record/capture/warm.h"
#include "cpython/record/format.h"
#include "run/isolate/stop.h"

/* A day: longer is surely a mistake. */
#define MOST_SECONDS 86400.0

/* Long work says how far it is, and the gaps grow from the one to the other. */
#define FIRST_PROGRESS_SECONDS 5.0
#define LONGEST_PROGRESS_SECONDS 20.0

enum { LONGEST_PROGRAM = 64 << 20 };

static const char *output, *after, *timeout, *recorder, *each, *prelude;
static uint64_t instructions;
static bool whole;

static const struct sr_option options[] = {
    {"output", "FILE", NULL, "Where to save the recording, or with --each a folder. Required.",
     .text = &output, .letter = 'o'},
    {"whole", NULL, NULL, "Record from the interpreter's start until it exits, or until Ctrl-C.",
     .flag = &whole},
    {"after", "SECONDS", NULL, "Open the window then, if SIGSTOP has not.", .text = &after},
    {"instructions", "N", NULL, "Close the window after this many, in all threads together.",
     .number = &instructions, .least = 1, .most = INT64_MAX},
    {"timeout", "SECONDS", "10", "How long to wait for the window, or for a blocked program.",
     .text = &timeout},
    {"recorder", "NAME", NULL,
     "valgrind, or the slow stepper. The default is valgrind if it was built.", .text = &recorder},
    {"each", "FOLDER", NULL, "Record each .py file there, in a fork of one warm interpreter.",
     .text = &each},
    {"prelude", "CODE", NULL, "With --each: Python to run once before any fork, such as imports.",
     .text = &prelude},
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
    if (each == NULL ? prelude != NULL : after != NULL)
        return sr_fail(error, each == NULL ? "--prelude needs --each" : "--each takes no --after");
    if (each != NULL)
        return sr_file_make_directory(output, error) && sr_file_try_directory(output, error);
    if (stat(output, &status) == 0)
        return !S_ISDIR(status.st_mode) || sr_fail(error, "%s: is a directory", output);
    char *copy = sr_strdup(output);
    bool writable = access(dirname(copy), W_OK | X_OK) == 0 ||
                    sr_fail(error, "%s: cannot write there: %s", output, strerror(errno));
    free(copy);
    return writable;
}

struct result {
    const char *path;
    struct sr_recording recording;
    struct sr_record_report report;
    double began;
    bool saved;
};

static uint32_t count_stores(const struct result *result) {
    return sr_timeline_end(&result->recording.timeline) - result->recording.timeline.start;
}

static bool is_complete(const struct result *result) {
    return result->report.ending == SR_ENDING_SIGNAL || result->report.ending == SR_ENDING_EXIT;
}

static json_t *result_as_json(const struct result *result) {
    const struct sr_recording *recording = &result->recording;
    return json_pack(
        "{so ss ss sI sI sI sI ss sb sf}", "recording", sr_json_string(result->path), "python",
        sr_layout_release(&recording->timeline.layout).text, "recorder", result->report.recorder,
        "instructions", (json_int_t)recording->instructions, "stores",
        (json_int_t)count_stores(result), "threads", (json_int_t)recording->tids.count, "accounts",
        (json_int_t)result->report.accounts, "ending", endings[result->report.ending].name,
        "complete", is_complete(result), "seconds", sr_now() - result->began);
}

static void print_summary(const struct result *result, const char *program) {
    const struct sr_recording *recording = &result->recording;
    sr_print_line("Recorded %s%sPython %s with %s in %.1f s: %" PRIu64 " instructions, %" PRIu32
                  " stores, %zu %s%s.",
                  program == NULL ? "" : program, program == NULL ? "" : " on ",
                  sr_layout_release(&recording->timeline.layout).text, result->report.recorder,
                  sr_now() - result->began, recording->instructions, count_stores(result),
                  recording->tids.count, recording->tids.count == 1 ? "thread" : "threads",
                  is_complete(result) ? "" : ", cut short");
}

/* A file may be saved and yet be a failure: the user did not ask for it to stop where it does. */
static bool save(struct result *result, struct sr_error *error) {
    enum sr_ending ending = result->report.ending;
    if (!whole && sr_interrupted())
        return sr_fail(error, "interrupted");
    result->saved = sr_recording_save(result->path, &result->recording, error);
    return result->saved &&
           ((ending != SR_ENDING_FULL && ending != SR_ENDING_INTERRUPT) ||
            sr_fail(error, "%s is saved, but it stops before the program did", result->path));
}

static void print_result(const struct sr_invocation *invocation, const struct result *result) {
    struct sr_text text = {0};
    if (result->report.ending == SR_ENDING_EXIT)
        sr_text_printf(&text, " with status %d", result->report.exit_status);
    if (result->report.ending != SR_ENDING_SIGNAL)
        sr_print_note("The window closed because %s%s.", endings[result->report.ending].phrase,
                      sr_text_string(&text));
    sr_text_clear(&text);
    sr_text_append_shell_word(&text, invocation->program);
    sr_text_printf(&text, " explore ");
    sr_text_append_shell_word(&text, output);
    if (invocation->json) {
        sr_print_json(result_as_json(result));
    } else {
        print_summary(result, NULL);
        sr_print_line("Search it with: %s", sr_text_string(&text));
    }
    sr_text_release(&text);
}

static bool record_one(const struct sr_invocation *invocation,
                       const struct sr_record_options *wanted, struct sr_error *error) {
    struct result result = {output, .began = sr_now()};
    bool done = sr_record(wanted, &result.recording, &result.report, error) && save(&result, error);
    if (result.saved)
        print_result(invocation, &result);
    else if (sr_interrupted() && !whole)
        sr_fail(error, "interrupted; the program was ended, and nothing was saved");
    sr_recording_release(&result.recording);
    return done;
}

/* `results` is null unless JSON is wanted. A failure is printed. */
static bool record_program(struct sr_warm_python *python, const char *name, json_t *results) {
    struct sr_text program = {0}, text = {0}, path = {0};
    struct sr_error error;
    sr_text_printf(&program, "%s/%s", each, name);
    sr_text_printf(&path, "%s/%.*s.rec", output, (int)(strlen(name) - strlen(".py")), name);
    struct result result = {path.bytes, .began = sr_now()};
    bool done = sr_file_read(program.bytes, LONGEST_PROGRAM, &text, &error) &&
                sr_warm_python_record(python, program.bytes, sr_text_slice(&text),
                                      &result.recording, &result.report, &error) &&
                save(&result, &error);
    if (result.saved && results != NULL)
        json_array_append_new(results, result_as_json(&result));
    else if (result.saved)
        print_summary(&result, program.bytes);
    if (!done)
        sr_print_note("%s: %s", program.bytes, error.text);
    sr_recording_release(&result.recording);
    sr_text_release(&program);
    sr_text_release(&text);
    sr_text_release(&path);
    return done;
}

static int is_program(const struct dirent *entry) {
    return fnmatch("*.py", entry->d_name, FNM_PERIOD) == 0;
}

static bool record_each(const struct sr_invocation *invocation,
                        const struct sr_record_options *wanted, struct sr_error *error) {
    struct dirent **entries = NULL;
    int count = scandir(each, &entries, is_program, alphasort), done = 0;
    if (count <= 0) {
        free((void *)entries);
        return sr_fail(error, "%s: %s", each, count < 0 ? strerror(errno) : "no .py file is there");
    }
    struct sr_warm_python *python =
        sr_warm_python_new(wanted, prelude == NULL ? "" : prelude, error);
    json_t *results = python != NULL && invocation->json ? json_array() : NULL;
    for (int i = 0; i < count; i++) {
        done += python != NULL && !sr_interrupted() &&
                record_program(python, entries[i]->d_name, results);
        free(entries[i]);
    }
    free((void *)entries);
    if (python == NULL)
        return false;
    sr_warm_python_free(python);
    if (results != NULL)
        sr_print_json(json_pack("{so}", "recordings", results));
    return done == count ||
           sr_fail(error, "%d of %d programs were not recorded", count - done, count);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_record_options wanted = {.argv = invocation->operands,
                                       .layout = invocation->layout,
                                       .instructions = instructions,
                                       .whole = whole,
                                       .quiet = invocation->json,
                                       .interrupted = sr_interrupted,
                                       .progress = each == NULL ? show_progress : NULL};
    struct sr_error error;
    sr_catch_interrupts(0); /* saving may take any time */
    bool done = parse_seconds("after", after, &wanted.after, &error) &&
                parse_seconds("timeout", timeout, &wanted.timeout, &error) &&
                parse_recorder(&wanted.recorder, &error) && check_output(&error) &&
                (each == NULL ? record_one : record_each)(invocation, &wanted, &error);
    return done ? SR_EXIT_CLEAN : sr_print_error(&error);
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
        "stackrace record -o whole.rec --whole -- python3 -S -c 'print(1)'\n"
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
