#include "run/rr/rr.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/paths.h"
#include "run/rr/diagnose.h"

#define RECORDING_MARK "STACKRACE_UNDER_RR"
#define PROBE_TEXT "stackrace-probe"

enum {
    PROBE_SECONDS = 60, /* it takes under one */
    /* In a row. Chaos mode places memory at random, and a sanitizer cannot start in every layout.
     */
    MOST_SPOILED = 12,
};

/* A directory of our own. rr makes the trace's inside it, and wants that not to exist. */
struct workspace {
    struct sr_text directory, trace;
};

static const char *choose(const char *given, const char *variable, const char *fallback) {
    const char *value = given != NULL ? given : getenv(variable);
    return value != NULL && value[0] != '\0' ? value : fallback;
}

static struct sr_rr settle(const struct sr_rr *rr) {
    return (struct sr_rr){choose(rr->command, "STACKRACE_RR", "rr"),
                          choose(rr->flags, "STACKRACE_RR_FLAGS", ""),
                          choose(rr->record_flags, "STACKRACE_RR_RECORD_FLAGS", "")};
}

static bool open_workspace(struct workspace *workspace, const char *parent, const char *name,
                           struct sr_error *error) {
    /* rr would take a leading dash for an option, and looks for a bare name in its own store. */
    sr_text_printf(&workspace->directory, "%s%s/rr-%s-XXXXXX", parent[0] == '/' ? "" : "./", parent,
                   name);
    if (mkdtemp(workspace->directory.bytes) == NULL) {
        sr_lack(error, "cannot make a directory for rr in %s: %s", parent, strerror(errno));
        sr_text_release(&workspace->directory);
        return false;
    }
    sr_text_printf(&workspace->trace, "%s/trace", workspace->directory.bytes);
    return true;
}

static void close_workspace(struct workspace *workspace, bool keep) {
    if (!keep)
        sr_file_remove_tree(workspace->directory.bytes);
    sr_text_release(&workspace->directory);
    sr_text_release(&workspace->trace);
}

static struct sr_words begin_command(const struct sr_rr *rr, const char *verb, const char *flags) {
    struct sr_words words = {0};
    sr_words_add(&words, rr->command);
    sr_words_add(&words, verb);
    sr_words_add_split(&words, flags);
    return words;
}

static bool finish_command(struct sr_words *words, unsigned seconds, struct sr_process *run,
                           struct sr_error *error) {
    /* LeakSanitizer needs ptrace, which rr has taken. */
    struct sr_text leaks = {0};
    sr_text_printf(&leaks, "LSAN_OPTIONS=%s:detect_leaks=0", choose(NULL, "LSAN_OPTIONS", ""));
    char mark[] = RECORDING_MARK "=1";
    char *settings[] = {mark, leaks.bytes, NULL};
    bool started = sr_process_run(words->items, settings, seconds, run, error);
    sr_text_release(&leaks);
    sr_words_release(words);
    return started;
}

static bool record(const struct sr_rr *rr, const char *trace, char *const *argv, unsigned seconds,
                   struct sr_process *run, struct sr_error *error) {
    struct sr_words words = begin_command(rr, "record", rr->flags);
    sr_words_add_split(&words, rr->record_flags);
    sr_words_add_split(&words, "--chaos -o");
    sr_words_add(&words, trace);
    sr_words_add_all(&words, argv);
    return finish_command(&words, seconds, run, error);
}

static bool replay(const struct sr_rr *rr, const char *trace, unsigned seconds,
                   struct sr_process *run, struct sr_error *error) {
    struct sr_words words = begin_command(rr, "replay", rr->flags);
    sr_words_add(&words, "-a");
    sr_words_add(&words, trace);
    return finish_command(&words, seconds, run, error) &&
           (run->code == 0 || sr_rr_diagnose("replay", run, error));
}

static bool pack(const struct sr_rr *rr, const char *trace, struct sr_process *run,
                 struct sr_error *error) {
    struct sr_words words = begin_command(rr, "pack", NULL);
    sr_words_add(&words, trace);
    return finish_command(&words, 0, run, error) &&
           (run->code == 0 || sr_rr_diagnose("pack the trace", run, error));
}

static bool check_echo(const char *action, const struct sr_process *run, struct sr_error *error) {
    return (run->code == 0 && strstr(sr_text_string(&run->out), PROBE_TEXT) != NULL) ||
           sr_rr_diagnose(action, run, error);
}

bool sr_rr_probe(const struct sr_rr *given, struct sr_error *error) {
    struct sr_rr rr = settle(given);
    struct sr_text path = {0};
    bool installed = sr_path_of_program(rr.command, &path);
    sr_text_release(&path);
    if (!installed)
        return sr_lack(error, "there is no program '%s': install rr, or name it in STACKRACE_RR",
                       rr.command);
    struct workspace workspace = {0};
    if (!open_workspace(&workspace, sr_path_of_temporaries(), "probe", error))
        return false;
    char *argv[] = {"echo", PROBE_TEXT, NULL};
    struct sr_process run = {0};
    bool works = record(&rr, workspace.trace.bytes, argv, PROBE_SECONDS, &run, error) &&
                 check_echo("record", &run, error) &&
                 replay(&rr, workspace.trace.bytes, PROBE_SECONDS, &run, error) &&
                 check_echo("replay", &run, error);
    sr_process_release(&run);
    close_workspace(&workspace, false);
    return works;
}

/* What a failure printed. The rest of standard error is left out, as rr's remarks are in it. */
static struct sr_text take_evidence(const struct sr_process *run) {
    static const char summary[] = "SUMMARY: ";
    struct sr_text evidence = {0};
    sr_text_append(&evidence, sr_text_string(&run->out), run->out.length);
    struct sr_lines lines = sr_lines_of(sr_text_slice(&run->err));
    for (struct sr_slice line; sr_lines_next(&lines, &line);)
        if (line.length >= strlen(summary) && memcmp(line.bytes, summary, strlen(summary)) == 0)
            sr_text_append(&evidence, line.bytes, line.length);
    return evidence;
}

static bool was_stopped(const struct sr_process *run) {
    return run->signal == SIGKILL || run->signal == SIGINT || run->signal == SIGTERM;
}

/* A sanitizer that chaos mode has kept from starting exits with 1 too, but leaves no evidence. */
static bool shows_failure(const struct sr_process *run) {
    struct sr_text evidence = take_evidence(run);
    bool shows = (run->code == SR_EXIT_FINDING || run->signal != 0) && !sr_rr_gave_up(run) &&
                 evidence.length > 0;
    sr_text_release(&evidence);
    return shows;
}

/* The program's own refusal, with its exit code. Its cause is the last line that it wrote. */
static bool pass_on_refusal(const struct sr_process *run, struct sr_error *error) {
    struct sr_slice line = sr_process_last_complaint(run);
    sr_fail(error, "under rr: %.*s", (int)line.length, line.bytes);
    error->code = (enum sr_exit)run->code;
    return false;
}

static bool record_until_failure(const struct sr_rr *rr, char *const *argv, unsigned attempts,
                                 const struct sr_text *trace, struct sr_rr_capture *capture,
                                 struct sr_error *error) {
    struct sr_process *run = &capture->output;
    for (unsigned spoiled = 0; capture->recordings < attempts && !capture->failed;) {
        sr_file_remove_tree(trace->bytes);
        if (!record(rr, trace->bytes, argv, 0, run, error))
            return false;
        if (was_stopped(run))
            return sr_lack(error, "the recording was stopped (%s): run it again",
                           strsignal(run->signal));
        if (run->code == SR_EXIT_BAD_INPUT)
            return pass_on_refusal(run, error);
        capture->failed = shows_failure(run);
        bool usable = capture->failed || run->code == SR_EXIT_CLEAN;
        capture->recordings += usable;
        spoiled = usable ? 0 : spoiled + 1;
        if (spoiled == MOST_SPOILED)
            return run->code == SR_EXIT_LACKING ? pass_on_refusal(run, error)
                                                : sr_rr_diagnose("record this program", run, error);
    }
    return true;
}

static bool confirm(const struct sr_rr *rr, const char *trace, const struct sr_process *recorded,
                    struct sr_error *error) {
    struct sr_process run = {0};
    bool confirmed = pack(rr, trace, &run, error) && replay(rr, trace, 0, &run, error);
    /* A replay exits with 0 whatever the program did, so only its output tells. */
    struct sr_text expected = take_evidence(recorded), actual = take_evidence(&run);
    if (confirmed && !sr_slice_equal(sr_text_slice(&expected), sr_text_slice(&actual)))
        confirmed = sr_lack(error,
                            "the replay of %s does not show the recorded failure: try a "
                            "newer rr",
                            trace);
    sr_text_release(&expected);
    sr_text_release(&actual);
    sr_process_release(&run);
    return confirmed;
}

/* rr debugs a trace's first process, but the unwinder runs in a child of that. The last child that
 * was forked and never replaced is the one that failed; failing that, the first that was replaced.
 * `rr ps` prints "PID PPID EXIT COMMAND" for each process, oldest first. */
static void choose_process(const struct sr_rr *rr, const char *trace, struct sr_words *debug) {
    struct sr_words words = begin_command(rr, "ps", NULL);
    struct sr_process run = {0};
    struct sr_error ignored;
    struct sr_text option = {0};
    uint64_t root = 0;
    sr_words_add(&words, trace);
    finish_command(&words, 0, &run, &ignored);
    struct sr_lines lines = sr_lines_of(sr_text_slice(&run.out));
    for (struct sr_slice line; sr_lines_next(&lines, &line);) {
        uint64_t pid = 0;
        uint64_t parent = 0;
        if (!sr_slice_number(sr_slice_word(&line), &pid))
            continue;
        root = root == 0 ? pid : root;
        if (!sr_slice_number(sr_slice_word(&line), &parent) || parent != root)
            continue;
        sr_slice_word(&line);
        bool only_forked = sr_slice_is(sr_slice_trim(line), "(forked without exec)");
        if (only_forked || option.length == 0) {
            sr_text_clear(&option);
            sr_text_printf(&option, "%s %" PRIu64, only_forked ? "-f" : "-p", pid);
        }
    }
    sr_words_add_split(debug, option.bytes);
    sr_text_release(&option);
    sr_process_release(&run);
}

static void describe_trace(const struct sr_rr *rr, const char *trace,
                           struct sr_rr_capture *capture) {
    struct sr_words words = begin_command(rr, "replay", rr->flags);
    choose_process(rr, trace, &words);
    sr_words_add(&words, trace);
    sr_words_quote(&words, &capture->debug);
    sr_words_release(&words);
    sr_text_printf(&capture->trace, "%s", trace);
}

bool sr_rr_capture(const struct sr_rr *given, char *const *argv, unsigned attempts, const char *out,
                   const char *name, struct sr_rr_capture *capture, struct sr_error *error) {
    struct sr_rr rr = settle(given);
    struct workspace workspace = {0};
    if (!sr_rr_probe(&rr, error) || !sr_file_make_directory(out, error) ||
        !open_workspace(&workspace, out, name, error))
        return false;
    bool done = record_until_failure(&rr, argv, attempts, &workspace.trace, capture, error);
    if (capture->failed) {
        describe_trace(&rr, workspace.trace.bytes, capture);
        done = confirm(&rr, workspace.trace.bytes, &capture->output, error);
    }
    close_workspace(&workspace, capture->failed);
    return done;
}

void sr_rr_capture_release(struct sr_rr_capture *capture) {
    sr_text_release(&capture->trace);
    sr_text_release(&capture->debug);
    sr_process_release(&capture->output);
}

bool sr_rr_is_recording(void) {
    return getenv(RECORDING_MARK) != NULL;
}
