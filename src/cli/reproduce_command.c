#include <string.h>

#include "base/file.h"
#include "base/paths.h"
#include "cli/bug_matches.h"
#include "cli/confirming.h"
#include "cli/output.h"
#include "cli/real_maker.h"
#include "cli/reports.h"
#include "cli/summary.h"
#include "cpython/record/format.h"
#include "run/crash_log/crash_log.h"
#include "run/isolate/stop.h"
#include "run/load/foreign.h"
#include "search/reproduce/reproduce.h"

/* So that the whole command, with its shrinking, ends within a minute. */
static const double DEFAULT_SECONDS = 45;

static uint64_t seconds, executions, seed;
static const char *corpus_path;
static bool empty_corpus;

static const struct sr_option options[] = {
    {"seconds", "N", NULL, "How long to search. Default: 45.", .number = &seconds, .least = 1},
    {"executions", "N", NULL, "Stop after about this many runs.", .number = &executions,
     .least = 1},
    {"seed", "N", "1", "For the breeding of new cases.", .number = &seed},
    {"corpus", "DIR", NULL, "Your own cases, to try before the shipped ones.",
     .text = &corpus_path},
    {"empty-corpus", NULL, NULL, "Leave out the shipped cases.", .flag = &empty_corpus},
    SR_NO_CONFIRM_OPTION,
    {0},
};

static const char *const likeness_names[] = {"none", "frames", "kind", "lines"};

struct inquiry {
    const struct sr_invocation *invocation;
    struct sr_setup setup;
    struct sr_crash reported;
    struct sr_text signature;
    struct sr_corpus known;
    struct sr_bug_matches matches;
    bool foreign; /* the log is another profiler's, so the core cannot have its frames */
    struct sr_reproduction result;
    struct sr_error error;
};

/* Any large binary has a few bytes that look like a frame. */
static bool check_is_text(struct sr_slice log, const char *path, struct sr_error *error) {
    const char *format = sr_recording_recognise(log) ? "a recording" : sr_foreign_format(log);
    size_t strange = 0;
    for (size_t i = 0; i < log.length; i++)
        strange += log.bytes[i] > 0 && log.bytes[i] < '\a';
    /* One byte in 43 of a compressed file is such a control code. */
    if (format == NULL && strange > 1 + log.length / 200)
        format = "binary data";
    return format == NULL || sr_fail(error, "%s: not a crash log, but %s", path, format);
}

static bool read_log(struct inquiry *inquiry, const char *path) {
    struct sr_text log = {0};
    bool read = sr_file_read_text(strcmp(path, "-") == 0 ? "/dev/stdin" : path, SR_CRASH_LOG_LIMIT,
                                  &log, &inquiry->error) &&
                check_is_text(sr_text_slice(&log), path, &inquiry->error);
    bool parsed = read && sr_crash_log_parse(sr_text_slice(&log), &inquiry->reported);
    sr_text_release(&log);
    sr_crash_describe(&inquiry->reported, &inquiry->signature);
    if (!parsed)
        return read && sr_fail(&inquiry->error,
                               "%s: no native stack in it: expected a sanitizer's report, a "
                               "debugger's backtrace or lines such as '#0 0x7fa8 Frame::read'",
                               path);
    return sr_crash_frame_has_symbol(&inquiry->reported.frames[0]) ||
           sr_fail(&inquiry->error, "%s: the top frame, %s, has no name: symbolize the log first",
                   path, inquiry->reported.frames[0].function);
}

static bool list_known_cases(struct inquiry *inquiry) {
    struct sr_text shipped = {0};
    bool listed =
        (corpus_path == NULL || sr_corpus_list(&inquiry->known, corpus_path, &inquiry->error)) &&
        (empty_corpus || (sr_path_of_data("corpus", &shipped, &inquiry->error) &&
                          sr_corpus_list(&inquiry->known, shipped.bytes, &inquiry->error)));
    sr_text_release(&shipped);
    return listed;
}

static bool search(struct inquiry *inquiry) {
    double deadline = sr_deadline_in(DEFAULT_SECONDS);
    sr_print_note("The log shows: %s", inquiry->signature.bytes);
    sr_bug_matches_find(&inquiry->matches, &inquiry->reported);
    inquiry->foreign = inquiry->setup.adapter == &sr_core_adapter &&
                       inquiry->matches.list.count > 0 && inquiry->matches.list.items[0].upstream;
    struct sr_reproduce_options wanted = {
        .reported = &inquiry->reported,
        .known = &inquiry->known,
        .seed = seed,
        .executions = executions,
        .deadline = seconds != 0 ? sr_deadline_in((double)seconds) : deadline,
    };
    return inquiry->foreign ||
           sr_reproduce(&wanted, &inquiry->setup, &inquiry->result, &inquiry->error);
}

static void append_ready_command(struct sr_text *text, const struct inquiry *inquiry,
                                 const struct sr_bug_match *match) {
    sr_text_append_shell_word(text, inquiry->invocation->program);
    sr_text_printf(text, " replay ");
    sr_text_append_shell_word(text, match->case_path.bytes);
    sr_text_printf(text, " --bug %s%s", match->bug,
                   inquiry->setup.adapter == &sr_core_adapter ? "" : " --unwinder core");
}

static json_t *describe_match(const struct inquiry *inquiry, const struct sr_bug_match *match) {
    json_t *entry = json_pack("{ss ss sb sn}", "name", match->bug, "source", match->source,
                              "upstream", match->upstream, "case");
    struct sr_text command = {0};
    if (match->case_path.length > 0) {
        append_ready_command(&command, inquiry, match);
        json_object_set_new(entry, "case", sr_json_string(match->case_path.bytes));
        json_object_set_new(entry, "replay", sr_json_string(command.bytes));
    }
    sr_text_release(&command);
    return entry;
}

static void print_json(const struct inquiry *inquiry) {
    const struct sr_reproduction *result = &inquiry->result;
    json_t *frames = json_array(), *bugs = json_array(), *others = json_array();
    for (size_t i = 0; i < inquiry->reported.frame_count; i++)
        json_array_append_new(frames, sr_json_string(inquiry->reported.frames[i].function));
    for (size_t i = 0; i < inquiry->matches.list.count; i++)
        json_array_append_new(bugs, describe_match(inquiry, &inquiry->matches.list.items[i]));
    for (size_t i = 0; i < result->passed_over.count; i++)
        json_array_append_new(others, sr_json_string(result->passed_over.items[i].reason));
    json_t *summary = sr_summary_json(&result->findings, &inquiry->setup);
    json_object_update_new(summary, json_pack("{so so ss so so}", "kind",
                                              sr_json_string(inquiry->reported.kind), "frames",
                                              frames, "match", likeness_names[result->likeness],
                                              "known_bugs", bugs, "passed_over", others));
    sr_print_json(summary);
}

static void print_matches(const struct inquiry *inquiry) {
    struct sr_text command = {0};
    sr_print_line(inquiry->matches.list.count > 0 ? "Known bugs with this signature:"
                                                  : "No known bug has this signature.");
    for (size_t i = 0; i < inquiry->matches.list.count; i++) {
        const struct sr_bug_match *match = &inquiry->matches.list.items[i];
        sr_print_line("  %s (%s)", match->bug, match->source);
        if (match->case_path.length == 0)
            continue;
        sr_text_clear(&command);
        append_ready_command(&command, inquiry, match);
        sr_print_line("    %s", command.bytes);
    }
    sr_text_release(&command);
}

/* `story` is of the finding, or null. */
static void print_text(const struct inquiry *inquiry, const struct sr_story *story) {
    static const char *const conclusions[] = {
        [SR_SAME_FRAMES] =
            "the same top frames, though the kind of crash or the copy function differs",
        [SR_SAME_KIND] = "the same kind of crash and top frames, but other lines or callers",
        [SR_SAME_LINES] = "the same crash",
    };
    const struct sr_reproduction *result = &inquiry->result;
    print_matches(inquiry);
    if (inquiry->foreign) {
        sr_print_line("No case found: these are another profiler's frames, which the core cannot "
                      "have. Link that profiler's unwinder to search in it.");
        return;
    }
    for (size_t i = 0; i < result->passed_over.count; i++)
        sr_print_line("Passed over: %s", result->passed_over.items[i].reason);
    sr_summary_print_counts(&result->findings);
    if (result->findings.found.count == 0) {
        sr_print_line("No case found that crashes the unwinder '%s' in those frames.",
                      inquiry->setup.adapter->name);
        return;
    }
    if (story != NULL) {
        sr_print_line("%s", "");
        sr_print_story(story);
    }
    sr_print_line("Reproduced, with %s:", conclusions[result->likeness]);
    sr_summary_print_finding(&result->findings.found.items[0], &inquiry->setup);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct inquiry inquiry = {.invocation = invocation, .setup = sr_setup_of(invocation)};
    bool ran = read_log(&inquiry, invocation->operands[0]) && list_known_cases(&inquiry) &&
               sr_check_real_builds(&inquiry.setup, &inquiry.error) && search(&inquiry);
    sr_confirm_findings(&inquiry.result.findings, &inquiry.setup);
    struct sr_story story;
    bool found = inquiry.result.findings.found.count > 0;
    bool told =
        found && sr_explain_saved(inquiry.result.findings.found.items, &inquiry.setup, &story);
    if ((ran || found) && invocation->json)
        print_json(&inquiry);
    else if (ran || found)
        print_text(&inquiry, told ? &story : NULL);
    if (told)
        sr_story_release(&story);
    enum sr_exit code =
        ran ? sr_summary_exit(&inquiry.result.findings) : sr_print_error(&inquiry.error);
    sr_reproduction_release(&inquiry.result);
    sr_bug_matches_release(&inquiry.matches);
    sr_corpus_release(&inquiry.known);
    sr_text_release(&inquiry.signature);
    return code;
}

const struct sr_command sr_reproduce_command = {
    .name = "reproduce",
    .summary = "From a native crash log to a case that crashes in the same frames.",
    .usage = "LOG [OPTION...]",
    .details =
        "LOG is a sanitizer's report, a gdb or lldb backtrace or a bare list of frames, with any\n"
        "timestamps and colours; '-' is standard input. Other crashes are passed over. It also\n"
        "lists the known bugs with that signature. It exits 1 if it finds a case, and 0 if not.",
    .example = "stackrace reproduce crash.log --bug chunk-size-double-fetch",
    .options = options,
    .shared = SR_TAKES_ALL,
    .least_operands = 1,
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
