#include "search/fuzz/fuzzer_triage.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/runner/input.h"
#include "run/isolate/sandbox.h"

struct triage {
    struct sr_findings *findings;
    const struct sr_fuzzer_result *result;
    const struct sr_setup *setup;
    struct sr_subject subject;
    struct sr_text input_copy, log_copy; /* paths in setup->out, or empty */
};

/* Before anything runs the input in this process, so that neither a crash nor a kill loses it. */
static void save_evidence(struct triage *triage, const struct sr_fuzz_target *target,
                          struct sr_slice input) {
    const char *out = triage->setup->out;
    struct sr_error ignored; /* the finding has other places to go */
    char stem[64];           /* with the pid, so that the files removed below are no other run's */
    snprintf(stem, sizeof stem, "%s-%d", target->name, getpid());
    if (!sr_file_save_new(out, stem, ".input", input, &triage->input_copy, &ignored))
        sr_text_clear(&triage->input_copy);
    if (!sr_file_save_new(out, stem, ".log", sr_text_slice(&triage->result->process.err),
                          &triage->log_copy, &ignored))
        sr_text_clear(&triage->log_copy);
}

static void discard_evidence(const struct triage *triage) {
    unlink(sr_text_string(&triage->input_copy));
    unlink(sr_text_string(&triage->log_copy));
}

static void note_unrepeatable(struct triage *triage) {
    enum sr_verdict breach = triage->result->tally.breach;
    struct sr_identity identity =
        sr_identity_of(breach == SR_EXACT ? SR_CRASH : breach,
                       "it does not recur alone, so state may outlast a reset; see the .log file");
    struct sr_found *found = sr_findings_find(triage->findings, &identity);
    if (found != NULL) {
        found->hits++;
        discard_evidence(triage);
        return;
    }
    found = sr_findings_note(triage->findings, &triage->subject, &identity,
                             sr_text_string(&triage->input_copy));
    sr_subject_write(&triage->subject, NULL, &found->text);
}

static bool run_alone(struct triage *triage, struct sr_error *error) {
    const struct sr_setup *setup = triage->setup;
    struct sr_run_options options = sr_setup_run_options(setup);
    struct sr_sandbox *sandbox = sr_sandbox_new(&triage->subject, &options);
    struct sr_trial trial;
    bool ran = sr_sandbox_run(sandbox, NULL, &trial, error);
    sr_sandbox_free(sandbox);
    if (!ran)
        return false;
    if (!trial.found && triage->result->end == SR_FUZZER_DIED) {
        note_unrepeatable(triage);
        return true;
    }
    if (trial.found) {
        /* A fuzzer that crashes cannot count its own verdict, and alone it may get another. */
        if (triage->result->tally.breach != trial.identity.verdict)
            triage->findings->verdicts[trial.identity.verdict]++;
        if (!sr_findings_add(triage->findings, &triage->subject, &trial.identity, setup, error))
            return false;
    }
    discard_evidence(triage);
    return true;
}

bool sr_fuzzer_triage(struct sr_findings *findings, const struct sr_fuzzer_result *result,
                      const struct sr_fuzz_target *target, const struct sr_setup *setup,
                      struct sr_error *error) {
    if (!result->left_input)
        return sr_lack(error, "the %s fuzzer ended with %s %d and saved no input: is memory short?",
                       target->name, result->process.signal != 0 ? "signal" : "code",
                       result->process.signal != 0 ? result->process.signal : result->process.code);
    struct triage triage = {.findings = findings, .result = result, .setup = setup};
    struct sr_slice input = sr_text_slice(&result->input);
    struct sr_case test_case = {0};
    save_evidence(&triage, target, input);
    sr_input_decode(&test_case, input, target, setup->adapter, setup->python);
    sr_subject_from_case(&triage.subject, &test_case, setup->adapter);
    bool done = run_alone(&triage, error);
    sr_subject_release(&triage.subject);
    sr_text_release(&triage.input_copy);
    sr_text_release(&triage.log_copy);
    sr_case_release(&test_case);
    return done;
}
