#include <inttypes.h>

#include "base/file.h"
#include "cli/confirming.h"
#include "cli/explain.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "run/isolate/sandbox.h"
#include "run/isolate/stop.h"
#include "run/load/load.h"

static const char *script_path;
static uint64_t seconds;

static const struct sr_option options[] = {
    {"script", "OUT", NULL, "Write the Python program here, and not in --out.",
     .text = &script_path},
    {"seconds", "N", "300", "Give up, with exit code 2, after this long.", .number = &seconds,
     .least = 1},
    {0},
};

struct hearing {
    const char *path;
    struct sr_setup setup;
    struct sr_subject subject;
    struct sr_findings findings; /* the model's; or, if it has none, real CPython's */
    struct sr_hit wanted;
    struct sr_confirmation confirmation;
    struct sr_text script, real_case; /* paths */
    struct sr_error error;
};

static bool load_case(struct hearing *hearing) {
    if (script_path != NULL && sr_file_is_same(script_path, hearing->path))
        return sr_fail(&hearing->error, "--script would overwrite %s: name another file",
                       script_path);
    return sr_subject_load(&hearing->subject, hearing->path, &hearing->error) &&
           (!hearing->subject.fixed ||
            sr_fail(&hearing->error,
                    "%s: it has no program steps, since it was recorded from real CPython: use "
                    "'stackrace replay' or 'stackrace explore'",
                    hearing->path));
}

static bool run_on_model(struct hearing *hearing) {
    if (hearing->subject.test_case.real)
        return true;
    struct sr_sandbox *sandbox = sr_sandbox_new(&hearing->subject, SR_RUN_AS_STORED);
    struct sr_trial trial;
    bool ran = sr_sandbox_run(sandbox, NULL, &trial, &hearing->error);
    if (ran && trial.found) {
        hearing->wanted = sr_trial_hit(&trial, 0);
        sr_findings_note(&hearing->findings, &hearing->subject, &hearing->wanted, hearing->path);
    }
    sr_sandbox_free(sandbox);
    return ran;
}

static bool save_script(struct hearing *hearing) {
    const struct sr_findings *findings = &hearing->findings;
    return sr_save_script(&hearing->subject,
                          findings->found.count > 0 ? &findings->found.items[0].identity : NULL,
                          script_path, &hearing->script, &hearing->error);
}

static bool save_real_case(struct hearing *hearing) {
    const struct sr_confirmation *confirmation = &hearing->confirmation;
    struct sr_text text = {0}, stem = {0};
    sr_text_printf(&stem, "%s-real", sr_verdict_names[confirmation->hit.identity.verdict]);
    sr_subject_write(&confirmation->real, NULL, NULL, &text);
    bool saved = sr_file_save_new(hearing->setup.out, stem.bytes, ".case", sr_text_slice(&text),
                                  &hearing->real_case, &hearing->error);
    sr_text_release(&text);
    sr_text_release(&stem);
    return saved;
}

/* The script is written first, so that one who lacks the Python still gets it. */
static bool run_on_cpython(struct hearing *hearing) {
    struct sr_confirmation *confirmation = &hearing->confirmation;
    struct sr_findings *findings = &hearing->findings;
    bool expects = findings->found.count > 0;
    if ((script_path != NULL && !save_script(hearing)) ||
        !sr_confirm(&hearing->subject, expects ? &hearing->wanted : NULL,
                    sr_deadline_in((double)seconds), confirmation, &hearing->error))
        return false;
    sr_findings_count(findings, confirmation->executions, confirmation->verdicts);
    if (!confirmation->found &&
        !sr_summary_check_judged(findings, &confirmation->real, &hearing->error))
        return false;
    if (!expects && confirmation->found)
        sr_findings_note(findings, &confirmation->real, &confirmation->hit, hearing->path);
    if (!save_script(hearing))
        return false;
    if (confirmation->found && !save_real_case(hearing))
        sr_print_error(&hearing->error); /* the answer stands without it */
    if (findings->found.count == 0)
        return true;
    struct sr_found *found = &findings->found.items[0];
    sr_note_confirmation(found, confirmation);
    sr_text_printf(&found->script, "%s", hearing->script.bytes);
    if (!expects && hearing->real_case.length > 0) { /* only that one need replay it */
        sr_text_clear(&found->path);
        sr_text_printf(&found->path, "%s", hearing->real_case.bytes);
    }
    return true;
}

static void print_json(const struct hearing *hearing) {
    const struct sr_confirmation *confirmation = &hearing->confirmation;
    json_t *summary = sr_summary_json(&hearing->findings, &hearing->setup);
    json_object_update_new(summary,
                           json_pack("{sb ss so so}", "confirmed", confirmation->found, "python",
                                     sr_layout_release(&confirmation->real.timeline.layout).text,
                                     "script", sr_path_json(&hearing->script), "real_case",
                                     sr_path_json(&hearing->real_case)));
    sr_print_json(summary);
}

static void print_text(struct hearing *hearing) {
    struct sr_confirmation *confirmation = &hearing->confirmation;
    const char *title = hearing->real_case.length > 0 ? hearing->real_case.bytes : hearing->path;
    struct sr_story story;
    if (confirmation->found &&
        sr_explain(&confirmation->real, title, NULL, &story, &hearing->error)) {
        sr_print_story(&story);
        sr_print_line("%s", "");
        sr_story_release(&story);
    }
    sr_summary_print_counts(&hearing->findings);
    if (hearing->findings.found.count > 0) {
        sr_summary_print_finding(&hearing->findings.found.items[0], &hearing->setup);
        return;
    }
    sr_print_line("No finding %son real CPython %s. Does the case need a --bug, an --unwinder or "
                  "--strict?",
                  hearing->subject.test_case.real ? "" : "on the model, and none ",
                  sr_layout_release(&confirmation->real.timeline.layout).text);
    if (confirmation->real.real.made.departure != NULL)
        sr_print_line("CPython did not do just what the case does: %s",
                      confirmation->real.real.made.departure);
    sr_print_line("As a Python program: %s", hearing->script.bytes);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct hearing hearing = {.path = invocation->operands[0], .setup = sr_setup_of(invocation)};
    double start = sr_now();
    hearing.subject.setup = &hearing.setup;
    bool ran = load_case(&hearing) && run_on_model(&hearing) && run_on_cpython(&hearing);
    hearing.findings.seconds = sr_now() - start;
    enum sr_exit code = hearing.confirmation.found ? SR_EXIT_FINDING : SR_EXIT_CLEAN;
    if (!ran)
        code = sr_print_error(&hearing.error);
    else if (invocation->json)
        print_json(&hearing);
    else
        print_text(&hearing);
    sr_confirmation_release(&hearing.confirmation);
    sr_findings_release(&hearing.findings);
    sr_subject_release(&hearing.subject);
    sr_text_release(&hearing.script);
    sr_text_release(&hearing.real_case);
    return code;
}

const struct sr_command sr_confirm_command = {
    .name = "confirm",
    .summary = "Run a case on real CPython, and say whether its finding is there too.",
    .usage = "CASE [OPTION...]",
    .details =
        "It writes the case as a Python program, records that on a Python of the case's build,\n"
        "and tries the schedules that correspond. Pythons come from STACKRACE_PYTHONS and PATH.\n"
        "It exits 1 if the finding is there, 0 if it is not, and 2 or 3 if it could not tell.",
    .example = "stackrace confirm corpus/regressions/code-address-reuse.case "
               "--bug code-address-reuse   # exits 1",
    .options = options,
    .shared = SR_TAKES_ALL,
    .least_operands = 1,
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
