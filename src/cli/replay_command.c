#include <stdio.h>

#include "cli/debugger.h"
#include "cli/output.h"
#include "cli/reports.h"
#include "cli/summary.h"
#include "cli/under_rr.h"
#include "report/terminal.h"
#include "run/isolate/stop.h"
#include "run/load/load.h"

static const char *stop_at;
static bool wants_gdb;

static const struct sr_option options[] = {
    SR_REPORT_OPTIONS,
    {"gdb", NULL, NULL, "Then run the case in gdb, and stop at the guilty read.",
     .flag = &wants_gdb},
    {"stop-at", "SAMPLE:READ", NULL,
     "For a debugger: run in this process, and call sr_guilty_read there.", .text = &stop_at},
    SR_RR_OPTIONS,
    {0},
};

struct replay {
    const struct sr_invocation *invocation;
    struct sr_setup setup;
    struct sr_findings findings;
    struct sr_reports reports; /* its stories are of the findings in order, or of the only file */
    json_t *errors, *drifted;
};

static bool check_usage(const struct sr_invocation *invocation, struct sr_error *error) {
    bool debugs = wants_gdb || stop_at != NULL;
    if (debugs && invocation->operand_count > 1)
        return sr_fail(error, "--gdb and --stop-at take one file, not %d",
                       invocation->operand_count);
    if (debugs && (invocation->json || sr_rr_choice.wanted))
        return sr_fail(error, "--gdb and --stop-at do not go with --json or --rr");
    return sr_reports_check(invocation, error);
}

static void keep_story(struct replay *replay, const char *path, struct sr_story *story) {
    bool told = story->finding || replay->invocation->operand_count == 1;
    if (story->finding)
        *SR_PUSH(replay->reports.listed) = replay->findings.found.count - 1;
    if (story->drifted)
        json_array_append_new(replay->drifted, sr_json_string(path));
    if (!told)
        sr_text_printf(&replay->reports.remarks, "%s: clean: %s\n", sr_text_string(&story->title),
                       sr_text_string(&story->reason));
    if (!replay->invocation->json && told) {
        sr_print_story(story);
        putchar('\n');
    } else if (!replay->invocation->json) {
        sr_print_line("%s: clean: %s", sr_text_string(&story->title),
                      sr_text_string(&story->reason));
    }
    if (told)
        *SR_PUSH(replay->reports.stories) = *story;
    else
        sr_story_release(story);
}

static bool replay_file(struct replay *replay, const char *path, struct sr_error *error) {
    struct sr_subject subject = {.setup = &replay->setup};
    struct sr_story story;
    bool ran = sr_subject_load(&subject, path, error) &&
               sr_explain(&subject, path, &replay->findings, &story, error);
    if (ran)
        keep_story(replay, path, &story);
    sr_subject_release(&subject);
    return ran;
}

static void keep_error(struct replay *replay, const char *path, const struct sr_error *error) {
    json_array_append_new(replay->errors, sr_file_error_json(path, error));
    sr_text_printf(&replay->reports.remarks, "Not replayed: ");
    sr_text_append_printable(&replay->reports.remarks, sr_slice_of(error->text));
    sr_text_printf(&replay->reports.remarks, "\n");
}

static void add_story(json_t *finding, const struct sr_story *story) {
    struct sr_text text = {0};
    sr_story_write_text(story, false, &text);
    json_object_set_new(finding, "story", sr_json_slice(sr_text_slice(&text)));
    json_object_set_new(finding, "guilty_read",
                        story->guilty_sample == 0
                            ? json_null()
                            : json_pack("{sI sI}", "sample", (json_int_t)story->guilty_sample,
                                        "read", (json_int_t)story->guilty_nth));
    sr_text_release(&text);
}

static void print_summary(const struct replay *replay) {
    if (!replay->invocation->json) {
        size_t count = replay->findings.found.count;
        sr_summary_print_counts(&replay->findings);
        sr_print_line("%zu finding%s.", count, sr_plural(count));
        return;
    }
    json_t *summary = sr_summary_json(&replay->findings, &replay->setup);
    json_t *findings = json_object_get(summary, "findings");
    for (size_t i = 0; i < SR_MIN(json_array_size(findings), replay->reports.stories.count); i++)
        add_story(json_array_get(findings, i), &replay->reports.stories.items[i]);
    json_object_set(summary, "errors", replay->errors);
    json_object_set(summary, "drifted", replay->drifted);
    sr_print_json(summary);
}

/* One bad file does not stop the others, but it decides the exit code. */
static enum sr_exit replay_files(struct replay *replay) {
    const struct sr_invocation *invocation = replay->invocation;
    struct sr_error error;
    struct sr_file_errors errors = {0};
    enum sr_exit trouble = SR_EXIT_CLEAN;
    double start = sr_now();
    for (int i = 0; i < invocation->operand_count && !sr_interrupted(); i++) {
        if (!replay_file(replay, invocation->operands[i], &error)) {
            sr_print_file_error(&errors, invocation->operands[i], &error);
            keep_error(replay, invocation->operands[i], &error);
            trouble = error.code;
        }
    }
    sr_print_repeated_errors(&errors);
    if (replay->findings.executions == 0)
        return trouble;
    replay->findings.seconds = sr_now() - start;
    print_summary(replay);
    uint32_t sample = wants_gdb ? replay->reports.stories.items[0].guilty_sample : 0;
    uint32_t nth = wants_gdb ? replay->reports.stories.items[0].guilty_nth : 0;
    enum sr_exit unsaved =
        sr_reports_save(&replay->reports, &replay->findings, &replay->setup,
                        trouble != SR_EXIT_CLEAN ? error.text : NULL, SR_EXIT_CLEAN);
    if (unsaved != SR_EXIT_CLEAN)
        return unsaved;
    if (wants_gdb && sample == 0)
        sr_print_note("there is no guilty read for gdb to stop at: choose one with --stop-at");
    else if (wants_gdb &&
             !sr_debug_in_gdb(invocation, invocation->operands[0], sample, nth, &error))
        return sr_print_error(&error);
    return trouble != SR_EXIT_CLEAN ? trouble : sr_summary_exit(&replay->findings);
}

static enum sr_exit replay_in_process(const struct replay *replay) {
    struct sr_subject subject = {.setup = &replay->setup};
    struct sr_error error;
    bool found = false;
    bool ran = sr_subject_load(&subject, replay->invocation->operands[0], &error) &&
               sr_run_to_read(&subject, stop_at, &found, &error);
    sr_subject_release(&subject);
    if (!ran)
        return sr_print_error(&error);
    return found ? SR_EXIT_FINDING : SR_EXIT_CLEAN;
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_error error;
    if (!check_usage(invocation, &error))
        return sr_print_error(&error);
    if (sr_wants_rr())
        return sr_rerun_under_rr(invocation, "replay");
    struct replay replay = {.invocation = invocation,
                            .setup = sr_setup_of(invocation),
                            .errors = json_array(),
                            .drifted = json_array()};
    enum sr_exit code = stop_at != NULL ? replay_in_process(&replay) : replay_files(&replay);
    sr_text_release(&replay.reports.remarks);
    json_decref(replay.errors);
    json_decref(replay.drifted);
    sr_findings_release(&replay.findings);
    return code;
}

const struct sr_command sr_replay_command = {
    .name = "replay",
    .summary = "Run cases or raw fuzzer inputs, and explain any finding.",
    .usage = "FILE... [OPTION...]",
    .details = "A FILE is a .case, a recording, or an input that libFuzzer, AFL++ or ClusterFuzz\n"
               "saved. Its kind and its fuzz target are worked out.",
    .example = "stackrace replay corpus/regressions/code-address-reuse.case "
               "--bug code-address-reuse   # exits 1\n"
               "stackrace replay crash-5f3a --html story.html",
    .options = options,
    .shared = SR_TAKES_ALL,
    .least_operands = 1,
    .most_operands = SR_ANY_NUMBER,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
