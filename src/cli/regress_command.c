#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "cli/against.h"
#include "cli/junit.h"
#include "cli/output.h"
#include "cli/real_maker.h"
#include "cli/regress_output.h"
#include "cli/reports.h"
#include "cli/save_accepted.h"
#include "cli/summary.h"
#include "run/isolate/stop.h"
#include "run/isolate/worker.h"
#include "search/findings/groups.h"
#include "search/regress/regress_jobs.h"

static const char *baseline_path, *new_baseline_path, *junit_path;
static uint64_t effort, tolerance, jobs;

static const struct sr_option options[] = {
    {"baseline", "JSON", NULL, "Compare with an earlier run. Only what is new fails.",
     .text = &baseline_path},
    {"save-baseline", "JSON", NULL, "Write this run as a baseline.", .text = &new_baseline_path},
    {"tolerance", "N", "2", "Percentage points by which the share declined may rise.",
     .number = &tolerance, .most = 100},
    SR_AGAINST_OPTIONS,
    SR_ACCEPT_OPTION,
    SR_SAVE_ACCEPTED_OPTION,
    SR_JUDGE_FAULTS_OPTION,
    {"junit", "OUT", NULL, "Write JUnit XML.", .text = &junit_path},
    SR_REPORT_OPTIONS,
    {"effort", "N", "2000", "About how many schedules to try around each case.", .number = &effort,
     .most = UINT32_MAX},
    {"jobs", "N", "1", "Processes that share the cases. The results are the same.", .number = &jobs,
     .least = 1, .most = SR_MAX_JOBS, .letter = 'j'},
    {0},
};

struct gate {
    struct sr_setup setup;
    bool json;
    struct sr_text directory, accepted_path;
    struct sr_corpus corpus;
    struct sr_baseline baseline;
    struct sr_regression regression;
    struct sr_repeats repeats;
    struct sr_reports reports;
    struct sr_file_errors errors;
    struct sr_text declining; /* why the share declined fails the gate, or empty */
    struct sr_error error;
};

/* They were chosen to cover the core, and there are twenty for each case. */
static bool leave_out_seeds(struct gate *gate) {
    size_t seeds = sr_corpus_drop_entries(&gate->corpus);
    sr_print_note("Leaving out the fuzzers' %zu seeds. To run those too, give %s.", seeds,
                  gate->directory.bytes);
    return sr_check_real_builds(&gate->setup, &gate->error);
}

static bool prepare(struct gate *gate, const char *directory) {
    if (directory != NULL)
        sr_text_printf(&gate->directory, "%s", directory);
    else if (!sr_path_of_data("corpus", &gate->directory, &gate->error))
        return false;
    sr_text_printf(&gate->accepted_path, "%s/accepted.txt", gate->directory.bytes);
    if (sr_accept_path == NULL && access(gate->accepted_path.bytes, F_OK) == 0)
        sr_accept_path = gate->accepted_path.bytes;
    return sr_setup_accept(&gate->setup, &gate->error) &&
           (baseline_path == NULL ||
            sr_baseline_load(baseline_path, &gate->baseline, &gate->error)) &&
           sr_corpus_list(&gate->corpus, gate->directory.bytes, &gate->error) &&
           (directory != NULL || !gate->setup.is_profiler || leave_out_seeds(gate)) &&
           (gate->corpus.files.count > 0 ||
            sr_fail(&gate->error, "%s: there are no cases in it", gate->directory.bytes));
}

static bool start_old_build(struct gate *gate, const struct sr_invocation *invocation) {
    /* The old build's own corpus may be another, but a profiler's seeds must stay left out. */
    bool names_folder = invocation->operand_count > 0 || !gate->setup.is_profiler;
    if (sr_against_name != NULL && (baseline_path != NULL || new_baseline_path != NULL))
        return sr_fail(&gate->error,
                       "--against takes the place of a baseline: give one or the other");
    if (sr_against_name != NULL && invocation->operand_count > 0) /* recordings need none of them */
        sr_check_real_builds(&gate->setup, &gate->error);
    return sr_against_start(invocation, &gate->setup, NULL,
                            (char *[]){names_folder ? gate->directory.bytes : NULL, NULL},
                            &gate->error);
}

static void take_check(void *context, struct sr_check *check) {
    struct gate *gate = context;
    if (baseline_path != NULL)
        sr_baseline_compare(&gate->baseline, check);
    if (check->end == SR_CHECK_FAILED)
        sr_print_file_error(&gate->errors, check->file->path, &check->error);
    for (size_t i = 0; i < check->findings.count; i++)
        if (check->findings.items[i].status == SR_NEW)
            sr_reports_add(&gate->reports, &gate->regression.findings,
                           check->findings.items[i].found, &gate->setup);
    if (!gate->json)
        sr_print_check(check, &gate->regression, &gate->setup, &gate->repeats);
}

static void check_cases(struct gate *gate) {
    double start = sr_now();
    struct sr_findings *saved = &gate->regression.saved;
    saved->repeats = sr_new_accepted_path != NULL ? SR_REPEATS_SHRUNK : SR_REPEATS_COUNTED;
    saved->locate = sr_new_accepted_path != NULL || sr_accept_path != NULL ? sr_locate_cause : NULL;
    sr_regress_corpus(&gate->regression, &gate->corpus, &gate->setup,
                      &(struct sr_regress_options){effort, (unsigned)jobs, gate, take_check});
    sr_print_repeated_errors(&gate->errors);
    gate->regression.findings.seconds = sr_now() - start;
    double before = sr_share_declined(&gate->baseline.before);
    double after = sr_share_declined(&gate->baseline.after);
    if (after > before + (double)tolerance)
        sr_text_printf(&gate->declining,
                       "The share declined rose from %.2f%% to %.2f%%, past --tolerance %" PRIu64
                       ".",
                       before, after, tolerance);
}

static void print_results(const struct gate *gate) {
    const struct sr_baseline *baseline = baseline_path != NULL ? &gate->baseline : NULL;
    if (gate->json) {
        json_t *summary = sr_regression_json(&gate->regression, baseline, &gate->setup);
        json_object_set_new(summary, "declines_more", json_boolean(gate->declining.length > 0));
        sr_against_add_json(summary);
        sr_print_json(summary);
        return;
    }
    sr_print_repeats(&gate->repeats);
    sr_against_print();
    sr_print_regression(&gate->regression, baseline, &gate->setup);
    if (gate->declining.length > 0)
        sr_print_line("%s", gate->declining.bytes);
}

static bool save_baseline(struct gate *gate) {
    struct sr_text text = {0};
    json_t *baseline = sr_baseline_describe(&gate->regression);
    sr_json_append(&text, baseline);
    json_decref(baseline);
    bool saved = sr_file_write(new_baseline_path, sr_text_slice(&text), &gate->error);
    sr_text_release(&text);
    return saved;
}

/* A gate that has not looked at everything must not pass, or replace a whole baseline. */
static bool finish(struct gate *gate) {
    size_t skipped = 0;
    bool broke = false;
    for (size_t i = 0; i < gate->regression.checks.count; i++) {
        const struct sr_check *check = &gate->regression.checks.items[i];
        skipped += check->end == SR_CHECK_SKIPPED;
        broke |= check->end == SR_CHECK_FAILED && check->error.code == SR_EXIT_LACKING;
    }
    if (sr_interrupted())
        return sr_fail(&gate->error, "interrupted at case %zu of %zu",
                       gate->regression.checks.count, gate->corpus.files.count);
    if (skipped == gate->corpus.files.count)
        return sr_fail(&gate->error, "no case could run. %s",
                       gate->regression.checks.items[0].error.text);
    if (baseline_path != NULL && gate->baseline.compared == 0)
        return sr_fail(&gate->error,
                       "%s: none of its cases ran, so nothing was compared: give the folder that "
                       "it was saved from",
                       baseline_path);
    if (new_baseline_path != NULL && broke)
        return sr_lack(&gate->error, "%s is not written, since a sound case could not run",
                       new_baseline_path);
    return new_baseline_path == NULL || save_baseline(gate);
}

/* Even after an error, or CI would show an earlier run's report. */
static bool save_junit(const struct gate *gate, bool finished, struct sr_error *error) {
    return junit_path == NULL ||
           sr_junit_save(junit_path, &gate->regression, &gate->setup, gate->declining.bytes,
                         finished ? NULL : gate->error.text, error);
}

/* A finding outranks an error. */
static enum sr_exit conclude(const struct gate *gate, bool finished) {
    struct sr_error error;
    enum sr_exit code = finished ? SR_EXIT_CLEAN : sr_print_error(&gate->error);
    if (!save_junit(gate, finished, &error))
        code = sr_print_error(&error);
    for (size_t i = 0; i < gate->regression.checks.count; i++) {
        const struct sr_check *check = &gate->regression.checks.items[i];
        if (sr_check_count(check, SR_NEW) > 0)
            return SR_EXIT_FINDING;
        if (check->end == SR_CHECK_FAILED)
            code = SR_MAX(code, check->error.code);
    }
    return gate->declining.length > 0 ? SR_EXIT_FINDING : code;
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct gate gate = {.setup = sr_setup_of(invocation), .json = invocation->json};
    if (!sr_reports_check(invocation, &gate.error) || !sr_save_accepted_check(&gate.error))
        return sr_print_error(&gate.error);
    bool ready = prepare(&gate, invocation->operands[0]) && start_old_build(&gate, invocation);
    if (ready) {
        check_cases(&gate);
        ready = sr_against_finish(&gate.setup, false, &gate.error);
        print_results(&gate);
    }
    bool finished = ready && finish(&gate);
    enum sr_exit code =
        sr_reports_save(&gate.reports, &gate.regression.findings, &gate.setup,
                        finished ? NULL : gate.error.text, conclude(&gate, finished));
    sr_findings_group(&gate.regression.saved);
    if (ready)
        code = sr_save_accepted(&gate.regression.saved, gate.setup.accepted, code);
    sr_regression_release(&gate.regression);
    SR_RELEASE(gate.repeats.list);
    sr_baseline_release(&gate.baseline);
    sr_corpus_release(&gate.corpus);
    sr_text_release(&gate.directory);
    sr_text_release(&gate.accepted_path);
    sr_text_release(&gate.declining);
    return code;
}

const struct sr_command sr_regress_command = {
    .name = "regress",
    .summary = "The gate for a change: replay every stored case, and search around each.",
    .usage = "[DIR] [OPTION...]",
    .details = "DIR holds cases and fuzzers' inputs at any depth. The default is the shipped\n"
               "corpus. DIR/accepted.txt, if there is one, is the default for --accept.\n"
               "A released profiler runs each case on real CPython, with far less of the effort.",
    .example = "stackrace regress --save-baseline before.json\n"
               "stackrace regress --baseline before.json --junit regress.xml",
    .options = options,
    .shared = SR_TAKES_ALL,
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
