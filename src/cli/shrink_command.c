#include "cli/output.h"
#include "cli/reports.h"
#include "cli/summary.h"
#include "run/isolate/sandbox.h"
#include "run/isolate/stop.h"
#include "run/load/load.h"

static bool shrink_subject(struct sr_subject *subject, struct sr_findings *findings,
                           struct sr_error *error) {
    struct sr_sandbox *sandbox = sr_sandbox_new(subject, SR_RUN_AS_STORED);
    struct sr_trial trial;
    bool ran = sr_sandbox_run(sandbox, NULL, &trial, error);
    sr_findings_count(findings, 1, trial.verdicts);
    if (ran && trial.found) {
        struct sr_hit hit = sr_trial_hit(&trial, 0);
        ran = sr_findings_add(findings, subject, &hit, error);
        findings->executions += findings->found.items[0].shrink_runs;
    }
    sr_sandbox_free(sandbox);
    return ran;
}

static void print_result(const struct sr_findings *findings, const struct sr_setup *setup,
                         size_t steps_before) {
    if (findings->found.count == 0) {
        sr_print_line("The case is clean, so there is nothing to shrink. "
                      "Does it need a --bug, an --unwinder or --strict?");
        return;
    }
    const struct sr_found *found = &findings->found.items[0];
    struct sr_lines lines = sr_lines_of(sr_text_slice(&found->text));
    for (struct sr_slice line; found->path.length > 0 && sr_lines_next_content(&lines, &line);)
        sr_print_line("    %.*s", (int)line.length, line.bytes);
    sr_print_line("From %zu step%s to %zu.", steps_before, sr_plural(steps_before), found->steps);
    sr_summary_print(findings, setup);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_setup setup = sr_setup_of(invocation);
    struct sr_subject subject = {.setup = &setup};
    struct sr_findings findings = {0};
    struct sr_error error;
    double start = sr_now();
    bool ran = sr_subject_load(&subject, invocation->operands[0], &error);
    size_t steps_before = subject.test_case.steps.count;
    ran = ran && shrink_subject(&subject, &findings, &error);
    findings.seconds = sr_now() - start;
    struct sr_story story;
    if (findings.found.count > 0 && !setup.is_profiler &&
        sr_explain_saved(findings.found.items, &setup, &story))
        sr_story_release(&story);
    enum sr_exit code = ran ? sr_summary_exit(&findings) : sr_print_error(&error);
    if ((ran || findings.found.count > 0) && invocation->json) {
        json_t *summary = sr_summary_json(&findings, &setup);
        json_object_set_new(summary, "steps_before", json_integer((json_int_t)steps_before));
        sr_print_json(summary);
    } else if (ran || findings.found.count > 0) {
        print_result(&findings, &setup, steps_before);
    }
    sr_findings_release(&findings);
    sr_subject_release(&subject);
    return code;
}

const struct sr_command sr_shrink_command = {
    .name = "shrink",
    .summary = "Find the smallest case with the same finding.",
    .usage = "FILE [OPTION...]",
    .details = "FILE is a case or a fuzzer's input, and is left as it is. The result goes to\n"
               "--out, and is the same on every run. A reachable case wins over a corrupt one.",
    .example = "stackrace shrink corpus/regressions/code-address-reuse.case "
               "--bug code-address-reuse   # exits 1",
    .shared = SR_TAKES_ALL,
    .least_operands = 1,
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
