#include "base/paths.h"
#include "cli/bug_matches.h"
#include "cli/confirming.h"
#include "cli/output.h"
#include "cli/real_maker.h"
#include "cli/reports.h"
#include "cli/summary.h"
#include "search/reproduce/report_file.h"
#include "search/reproduce/reproduce.h"

static uint64_t seconds, executions, seed;
static const char *corpus_path, *module;
static bool empty_corpus;

static const struct sr_option options[] = {
    {"seconds", "N", "45", "How long to search, in CPU time.", .number = &seconds, .least = 1},
    {"executions", "N", NULL, "Stop after about this many runs.", .number = &executions,
     .least = 1},
    {"seed", "N", "1", "For the making of new cases.", .number = &seed},
    {"corpus", "DIR", NULL, "Your own cases, to try before the shipped ones.",
     .text = &corpus_path},
    {"empty-corpus", NULL, NULL, "Leave out the shipped cases.", .flag = &empty_corpus},
    {"module", "FILE[@ADDR]", NULL, "Name the log's bare addresses from FILE, loaded at ADDR.",
     .text = &module},
    SR_NO_CONFIRM_OPTION,
    {0},
};

static const char *const likeness_names[] = {"none", "frames", "kind", "lines"};

struct inquiry {
    const struct sr_invocation *invocation;
    struct sr_setup setup;
    struct sr_report report;
    struct sr_text signature, wanted_error, replay_options;
    struct sr_file_errors bad_files;
    struct sr_corpus known;
    struct sr_bug_matches matches;
    bool foreign; /* the unwinder does not have the report's frames */
    struct sr_reproduction result;
    struct sr_error error;
};

static bool read_report(struct inquiry *inquiry, const char *path) {
    struct sr_modules_at_hand modules = {inquiry->invocation->sysroot, .module = module};
    bool read = sr_report_read(path, &modules, inquiry->setup.is_profiler, &inquiry->report,
                               &inquiry->error);
    for (size_t i = 0; i < modules.used.count && !inquiry->report.is_core; i++)
        sr_print_note("Naming frames from %s, which must be the build that crashed.",
                      modules.used.items[i]);
    sr_words_release(&modules.used);
    sr_text_release(&modules.trouble);
    if (inquiry->report.message.length > 0) {
        sr_error_outline(&inquiry->wanted_error, sr_text_slice(&inquiry->report.message));
        inquiry->setup.wanted_error = inquiry->wanted_error.bytes;
        inquiry->report.crash = (struct sr_crash){0};
        sr_text_printf(&inquiry->signature, "the error '%.*s'",
                       SR_SLICE_ARGS(sr_text_slice(&inquiry->wanted_error)));
        sr_text_printf(&inquiry->replay_options, "%s --error ", inquiry->setup.replay_options);
        sr_text_append_shell_word(&inquiry->replay_options, inquiry->wanted_error.bytes);
        inquiry->setup.replay_options = inquiry->replay_options.bytes;
    } else {
        sr_crash_describe(&inquiry->report.crash, &inquiry->signature);
    }
    return read;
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

static void print_bad_file(void *context, const char *path, const struct sr_error *error) {
    sr_print_file_error(&((struct inquiry *)context)->bad_files, path, error);
}

static bool search(struct inquiry *inquiry) {
    sr_print_note("The report shows: %s", inquiry->signature.bytes);
    /* A profiler's code is not here to be looked at. */
    inquiry->foreign =
        !inquiry->setup.is_profiler && sr_program_lacks_frames(&inquiry->report.crash);
    sr_bug_matches_find(&inquiry->matches, &inquiry->report.crash,
                        !inquiry->foreign && !inquiry->setup.is_profiler);
    struct sr_reproduce_options wanted = {
        .reported = &inquiry->report.crash,
        .core = inquiry->report.is_core ? inquiry->invocation->operands[0] : NULL,
        .known = &inquiry->known,
        .on_bad_file = print_bad_file,
        .context = inquiry,
        .seed = seed,
        .executions = executions,
        .seconds = (double)seconds,
    };
    bool ran = inquiry->foreign ||
               sr_reproduce(&wanted, &inquiry->setup, &inquiry->result, &inquiry->error);
    sr_print_repeated_errors(&inquiry->bad_files);
    return ran;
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
    for (size_t i = 0; i < inquiry->report.crash.frame_count; i++)
        json_array_append_new(frames, sr_json_string(inquiry->report.crash.frames[i].function));
    for (size_t i = 0; i < inquiry->matches.list.count; i++)
        json_array_append_new(bugs, describe_match(inquiry, &inquiry->matches.list.items[i]));
    for (size_t i = 0; i < result->passed_over.count; i++)
        json_array_append_new(others, sr_json_string(result->passed_over.items[i].reason));
    json_t *summary = sr_summary_json(&result->findings, &inquiry->setup);
    json_object_update_new(summary, json_pack("{so so ss so so}", "kind",
                                              sr_json_string(inquiry->report.crash.kind), "frames",
                                              frames, "match", likeness_names[result->likeness],
                                              "known_bugs", bugs, "passed_over", others));
    json_object_update_new(summary, json_pack("{so sb sI}", "signature",
                                              sr_json_string(inquiry->signature.bytes), "foreign",
                                              inquiry->foreign, "core_steps",
                                              (json_int_t)result->core_steps));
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
    bool wants_error = inquiry->setup.wanted_error != NULL;
    if (!wants_error)
        print_matches(inquiry);
    if (inquiry->foreign) {
        sr_print_line(
            "No case found: these frames are not in the unwinder '%s', so it cannot crash there.",
            inquiry->setup.adapter->name);
        sr_print_line("Link yours with stackrace_add_unwinder and run that program, or name a "
                      "released profiler with --unwinder.");
        return;
    }
    for (size_t i = 0; i < result->passed_over.count; i++)
        sr_print_line("Passed over: %s", result->passed_over.items[i].reason);
    sr_summary_print_counts(&result->findings);
    if (result->findings.found.count == 0) {
        sr_print_line("No case found in which the unwinder '%s' %s.", inquiry->setup.adapter->name,
                      wants_error ? "gives that error" : "crashes there");
        return;
    }
    if (story != NULL) {
        sr_print_line("%s", "");
        sr_print_story(story);
    }
    static const char *const means[SR_CLASS_COUNT] = {
        "", " only by failing a read that Linux would serve",
        " only by poking bytes, which CPython may never do"};
    sr_print_line("Reproduced%s, with %s:", means[result->findings.found.items[0].needs],
                  wants_error ? "the same error" : conclusions[result->likeness]);
    sr_summary_print_finding(&result->findings.found.items[0], &inquiry->setup);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct inquiry inquiry = {.invocation = invocation, .setup = sr_setup_of(invocation)};
    bool ran = read_report(&inquiry, invocation->operands[0]) && list_known_cases(&inquiry) &&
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
    sr_text_release(&inquiry.report.message);
    sr_text_release(&inquiry.wanted_error);
    sr_text_release(&inquiry.replay_options);
    return code;
}

const struct sr_command sr_reproduce_command = {
    .name = "reproduce",
    .summary = "From a crash log, a core file or an error message to a case that gives it.",
    .usage = "REPORT [OPTION...]",
    .details = "REPORT is a core file, or text with a backtrace, a panic or a file and line in it, "
               "such as\n"
               "a pasted issue; '-' is standard input. For a released profiler it may be an error "
               "message.\n"
               "It also lists the known bugs with that signature. It exits 1 if it finds a case, "
               "and 0 if not.",
    .example = "stackrace reproduce crash.log --bug chunk-size-double-fetch   # exits 1",
    .options = options,
    .shared = SR_TAKES_ALL & ~SR_TAKES_ERROR,
    .least_operands = 1,
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
