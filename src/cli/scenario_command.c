#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "cli/suggest.h"
#include "cli/summary.h"
#include "cli/under_rr.h"
#include "search/scenario/play.h"

/* An embedded sample waits for the GIL, and is much like the last one. */
enum { FREE_SAMPLES = 20000, EMBEDDED_FREE_SAMPLES = 500 };

static bool runs_freely, lists_only, dumps_core;
static uint64_t most_samples, most_recordings;

static const struct sr_option options[] = {
    {"free", NULL, NULL, "Let the threads run freely, until the first hit.", .flag = &runs_freely},
    {"samples", "N", NULL, "Where a free run gives up. Default: 20000, or 500 in embedded Python.",
     .number = &most_samples, .least = 1},
    {"list", NULL, NULL, "Describe the scenarios, and run none.", .flag = &lists_only},
    {"dump-core", NULL, NULL, "Let a crash dump core, where kernel.core_pattern says.",
     .flag = &dumps_core},
    SR_ACCEPT_OPTION,
    SR_RR_OPTIONS,
    {"recordings", "N", "10", "Where --free --rr gives up.", .number = &most_recordings, .least = 1,
     .most = 1000000},
    {0},
};

/* What the scenarios of one command add up to. */
struct totals {
    struct sr_findings counts;
    json_t *scenarios, *findings;
    enum sr_exit code;
};

static const struct sr_named_scenario *find_scenario(const char *typed, struct sr_error *error) {
    /* A file's path will do, and so will a site such as "anchor-not-advanced:yield". */
    const char *slash = strrchr(typed, '/');
    struct sr_slice name = sr_slice_of(slash != NULL ? slash + 1 : typed);
    name.length = strcspn(name.bytes, ".:");
    struct sr_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < sr_scenario_count; i++) {
        if (sr_slice_is(name, sr_scenarios[i].name))
            return &sr_scenarios[i];
        sr_suggestion_consider(&suggestion, sr_scenarios[i].name);
    }
    if (suggestion.best != NULL)
        sr_fail(error, "unknown scenario '%s': did you mean '%s'?", typed, suggestion.best);
    else
        sr_fail(error, "unknown scenario '%s': 'stackrace scenario --list' lists them", typed);
    return NULL;
}

static json_t *describe_scenario(const struct sr_named_scenario *named) {
    return json_pack("{ss ss sb}", "name", named->name, "summary", named->scenario->summary,
                     "embedded", named->scenario->python != NULL);
}

static void list(const struct sr_named_scenario *scenarios, size_t count, bool json) {
    json_t *entries = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(entries, describe_scenario(&scenarios[i]));
        if (!json)
            sr_print_line("%-30s %s", scenarios[i].name, scenarios[i].scenario->summary);
    }
    if (json)
        sr_print_json(json_pack("{sO}", "scenarios", entries));
    json_decref(entries);
}

static json_t *text_or_null(const char *text) {
    return text[0] != '\0' ? sr_json_string(text) : json_null();
}

static void add_result(struct totals *totals, const struct sr_named_scenario *named,
                       const struct sr_scenario_result *result) {
    const struct sr_tally *tally = &result->tally;
    const struct sr_breach *breach = &tally->breach;
    json_t *entry = describe_scenario(named);
    json_object_update_new(entry,
                           json_pack("{ss sI sI sI ss?}", "python", tally->python.text, "samples",
                                     (json_int_t)tally->samples, "raced", (json_int_t)tally->raced,
                                     "missed_cues", (json_int_t)tally->missed_cues, "verdict",
                                     tally->found ? sr_verdict_names[breach->verdict] : NULL));
    json_array_append_new(totals->scenarios, entry);
    totals->counts.executions += tally->samples;
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        totals->counts.verdicts[i] += tally->verdicts[i];
    if (!tally->found)
        return;
    totals->code = SR_EXIT_FINDING;
    json_array_append_new(
        totals->findings,
        json_pack("{ss ss so so sb ss sI so so}", "scenario", named->name, "verdict",
                  sr_verdict_names[breach->verdict], "case",
                  text_or_null(sr_text_string(&result->case_path)), "reason",
                  sr_json_string(breach->reason), "reachable", true, "class",
                  sr_class_names[SR_REACHABLE], "sample", (json_int_t)breach->sample, "truth",
                  text_or_null(breach->truth), "reported", text_or_null(breach->reported)));
}

static void print_breach(const struct sr_invocation *invocation,
                         const struct sr_scenario_result *result) {
    const struct sr_breach *breach = &result->tally.breach;
    sr_print_line("  %s", breach->reason);
    if (breach->truth[0] != '\0') {
        sr_print_line("  true:     %s", breach->truth);
        sr_print_line("  reported: %s", breach->reported);
    }
    if (result->case_path.length > 0) {
        struct sr_text command = {0};
        sr_append_command(&command, invocation, "replay", result->case_path.bytes);
        sr_print_line("  again, and with its story: %s", command.bytes);
        sr_text_release(&command);
    }
}

static void print_result(const struct sr_invocation *invocation, const char *name,
                         const struct sr_scenario_result *result) {
    const struct sr_tally *tally = &result->tally;
    uint64_t samples = tally->found ? tally->breach.sample : tally->samples;
    sr_print_line("%-30s %-7s after %" PRIu64 " sample%s (%s, Python %s)", name,
                  tally->found ? sr_verdict_names[tally->breach.verdict] : "clean", samples,
                  sr_plural(samples), runs_freely ? "free" : "stepped", tally->python.text);
    if (tally->found)
        print_breach(invocation, result);
    else if (tally->missed_cues > 0)
        sr_print_line("  The unwinder never made a read that the script waits for: try --free.");
}

static void print_log(const struct sr_text *log) {
    struct sr_lines lines = sr_lines_of(sr_text_slice(log));
    for (struct sr_slice line; sr_lines_next(&lines, &line);)
        sr_print_note("%.*s", (int)line.length, line.bytes);
}

static void add_skip(struct totals *totals, const struct sr_invocation *invocation,
                     const struct sr_named_scenario *named, const char *why) {
    json_t *entry = describe_scenario(named);
    json_object_set_new(entry, "skipped", sr_json_string(why));
    json_array_append_new(totals->scenarios, entry);
    if (!invocation->json)
        sr_print_line("%-30s SKIP    %s", named->name, why);
}

static uint64_t free_samples_of(const struct sr_scenario *scenario) {
    if (!runs_freely || most_samples > 0)
        return runs_freely ? most_samples : 0;
    return scenario->python != NULL ? EMBEDDED_FREE_SAMPLES : FREE_SAMPLES;
}

/* False if it could not run. */
static bool play(const struct sr_invocation *invocation, const struct sr_setup *setup,
                 const struct sr_named_scenario *named, struct totals *totals,
                 struct sr_error *error) {
    const char *misfit = sr_scenario_misfit(named->scenario, setup);
    if (misfit != NULL)
        return sr_fail(error, "%s cannot run: %s", named->name, misfit);
    struct sr_scenario_result result = {0};
    struct sr_play_options play_options = {setup, free_samples_of(named->scenario), dumps_core};
    bool played = sr_scenario_play(named, &play_options, &result, error);
    if (played && result.tally.accepted != NULL)
        sr_findings_list_accepted(&totals->counts, result.tally.accepted);
    if (played && result.tally.accepted != NULL && !result.tally.found) {
        add_skip(totals, invocation, named, "its finding is an accepted one");
        sr_scenario_result_release(&result);
        return true;
    }
    if (played) {
        print_log(&result.log);
        add_result(totals, named, &result);
    }
    if (played && !invocation->json)
        print_result(invocation, named->name, &result);
    fflush(stdout);
    sr_scenario_result_release(&result);
    return played;
}

/* One that does not suit the options is passed over. One that this machine cannot run makes the
 * exit code 3, unless another has a finding. */
static void play_all(const struct sr_invocation *invocation, const struct sr_setup *setup,
                     struct totals *totals) {
    for (size_t i = 0; i < sr_scenario_count; i++) {
        struct sr_error error;
        const char *misfit = sr_scenario_misfit(sr_scenarios[i].scenario, setup);
        if (misfit != NULL) {
            add_skip(totals, invocation, &sr_scenarios[i], misfit);
        } else if (!play(invocation, setup, &sr_scenarios[i], totals, &error)) {
            add_skip(totals, invocation, &sr_scenarios[i], error.text);
            totals->code = totals->code == SR_EXIT_CLEAN ? error.code : totals->code;
        }
    }
}

static enum sr_exit play_and_report(const struct sr_invocation *invocation,
                                    const struct sr_named_scenario *only) {
    struct sr_setup setup = sr_setup_of(invocation);
    setup.maker = NULL; /* a scenario is played from the model */
    setup.is_profiler = false;
    /* There is nothing to save first, so Ctrl-C simply ends the run. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    if (sr_rr_is_recording())
        setup.out = NULL; /* the trace is the record, and shrinking would swell it */
    struct sr_error error;
    if (!sr_setup_accept(&setup, &error))
        return sr_print_error(&error);
    struct totals totals = {.scenarios = json_array(), .findings = json_array()};
    double start = sr_now();
    bool played = only == NULL || play(invocation, &setup, only, &totals, &error);
    if (only == NULL)
        play_all(invocation, &setup, &totals);
    totals.counts.seconds = sr_now() - start;
    if (played && invocation->json) {
        json_t *summary = sr_summary_json(&totals.counts, &setup);
        json_object_set(summary, "findings", totals.findings);
        json_object_set(summary, "scenarios", totals.scenarios);
        sr_print_json(summary);
    }
    if (played && totals.code == SR_EXIT_CLEAN && totals.counts.executions == 0 &&
        totals.counts.accepted.count == 0)
        played = sr_fail(&error, "no scenario could run");
    sr_findings_release(&totals.counts);
    json_decref(totals.scenarios);
    json_decref(totals.findings);
    return played ? totals.code : sr_print_error(&error);
}

static bool names_a_sanitizer(char *const *argv) {
    static const char shortest[] = "--san"; /* getopt_long takes abbreviations */
    while (*argv != NULL && strncmp(*argv, shortest, strlen(shortest)) != 0)
        argv++;
    return *argv != NULL;
}

/* Returns only if that build cannot start. */
static enum sr_exit switch_to_tsan(const struct sr_invocation *invocation) {
    struct sr_error error;
    struct sr_text path = {0};
    struct sr_words words = {0};
    sr_words_add(&words, invocation->argv[0]);
    sr_words_add_split(&words, "scenario --sanitizer thread");
    sr_words_add_all(&words, invocation->argv + 2);
    if (sr_cli_find_build("thread", &path, &error)) {
        execv(path.bytes, words.items);
        sr_lack(&error, "cannot start %s (%s): build it again", path.bytes, strerror(errno));
    }
    sr_words_release(&words);
    sr_text_release(&path);
    return sr_print_error(&error);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_error error;
    const struct sr_named_scenario *only = NULL;
    if (invocation->operand_count > 0) {
        only = find_scenario(invocation->operands[0], &error);
        if (only == NULL)
            return sr_print_error(&error);
    }
    if (lists_only) {
        list(only != NULL ? only : sr_scenarios, only != NULL ? 1 : sr_scenario_count,
             invocation->json);
        return SR_EXIT_CLEAN;
    }
    if (only != NULL && only->scenario->wants_tsan && !names_a_sanitizer(invocation->argv))
        return switch_to_tsan(invocation);
    if (!sr_wants_rr())
        return play_and_report(invocation, only);
    if (only == NULL) {
        sr_fail(&error, "--rr records one scenario: name it");
        return sr_print_error(&error);
    }
    if (runs_freely)
        sr_rr_choice.attempts = (unsigned)most_recordings;
    return sr_rerun_under_rr(invocation, only->name);
}

const struct sr_command sr_scenario_command = {
    .name = "scenario",
    .summary = "Race real threads through one story, or through all of them.",
    .usage = "[NAME] [OPTION...]",
    .details = "A target thread changes real memory while a sampler thread runs the unwinder.\n"
               "They are stepped, so every run ends the same, unless you give --free.",
    .example = "stackrace scenario code-address-reuse --bug code-address-reuse   # exits 1\n"
               "stackrace scenario --free --sanitizer thread",
    .options = options,
    .shared = SR_TAKES_ALL & ~(SR_TAKES_SYSROOT | SR_TAKES_ERROR),
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
