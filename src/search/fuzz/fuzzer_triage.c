#include "search/fuzz/fuzzer_triage.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "run/isolate/sandbox.h"

struct triage {
    struct sr_findings *findings;
    const struct sr_fuzzer *fuzzer;
    const struct sr_held_input *held;    /* or null for the input that ended it */
    struct sr_subject subject;           /* of the input */
    const struct sr_subject *original;   /* whose timeline that has, or null */
    struct sr_text input_copy, log_copy; /* paths in setup->out, or empty */
};

/* Before the unwinder runs the input again, so that neither a crash nor a kill loses it. */
static void save_evidence(struct triage *triage, struct sr_slice input, struct sr_slice log) {
    const char *out = triage->subject.setup->out;
    struct sr_error ignored; /* the finding has other places to go */
    const struct sr_fuzz_target *target = triage->fuzzer->order.settings.target;
    char stem[64]; /* with the pid, so that the files removed below are no other run's */
    snprintf(stem, sizeof stem, "%s-%d",
             (target != NULL ? target : sr_target_of_input(input))->name, getpid());
    if (!sr_file_save_new(out, stem, ".input", input, &triage->input_copy, &ignored))
        sr_text_clear(&triage->input_copy);
    if (!sr_file_save_new(out, stem, ".log", log, &triage->log_copy, &ignored))
        sr_text_clear(&triage->log_copy);
}

static void discard_evidence(const struct triage *triage) {
    unlink(sr_text_string(&triage->input_copy));
    unlink(sr_text_string(&triage->log_copy));
}

/* Such an input does not name its timeline, so only a case can be replayed. */
static void save_schedule(const struct triage *triage, struct sr_found *found) {
    const char *out = triage->subject.setup->out;
    struct sr_subject own = {0};
    struct sr_error ignored; /* the text is printed in its place */
    sr_subject_borrow(&own, triage->original);
    sr_subject_set_schedule(&own, &triage->subject.schedule);
    sr_subject_write(&own, NULL, NULL, &found->text);
    if (!sr_file_save_new(out, "unrepeatable", ".case", sr_text_slice(&found->text), &found->path,
                          &ignored))
        sr_text_clear(&found->path);
    sr_subject_release(&own);
}

static void note_unrepeatable(struct triage *triage) {
    enum sr_verdict breach =
        triage->held != NULL ? triage->held->identity.verdict : triage->fuzzer->tally->breach;
    struct sr_identity identity =
        sr_identity_of(breach == SR_EXACT ? SR_CRASH : breach,
                       "it does not recur alone, so state may outlast a reset; see the .log file");
    struct sr_found *found = sr_findings_find(triage->findings, &identity);
    if (found != NULL || triage->subject.setup->old_build != 0) {
        ++*(found != NULL ? &found->hits : &triage->findings->uncompared);
        discard_evidence(triage);
        return;
    }
    const struct sr_timeline *timeline = &triage->subject.timeline;
    struct sr_hit hit = {identity, timeline->corrupt ? SR_CORRUPT : SR_REACHABLE, SR_NO_INDEX,
                         .window = {timeline->start, timeline->start}};
    for (size_t i = 0; i < triage->subject.test_case.steps.count; i++)
        if (sr_op_is_fault(triage->subject.test_case.steps.items[i].op))
            hit.needs = SR_MAX(hit.needs, SR_INJECTED);
    found = sr_findings_note(triage->findings, &triage->subject, &hit,
                             sr_text_string(&triage->input_copy));
    if (triage->original == NULL)
        sr_subject_write(&triage->subject, NULL, NULL, &found->text);
    else
        save_schedule(triage, found);
}

/* Returns the subject that the hit is on. */
static const struct sr_subject *place_hit(const struct triage *triage, struct sr_hit *hit) {
    if (triage->original == NULL)
        return &triage->subject;
    hit->schedule = &triage->subject.schedule;
    return triage->original;
}

/* Up to the first that is new. Any after it will end a fuzzer in its turn. */
static bool add_hits(struct triage *triage, const struct sr_trial *trial, struct sr_error *error) {
    struct sr_findings *findings = triage->findings;
    size_t known = findings->found.count;
    /* A fuzzer that crashes cannot count its own verdict. */
    if (triage->held == NULL && triage->fuzzer->tally->breach == SR_EXACT)
        findings->verdicts[sr_trial_hit(trial, sr_trial_count(trial) - 1).identity.verdict]++;
    for (size_t i = 0; i < sr_trial_count(trial) && findings->found.count == known; i++) {
        struct sr_hit hit = sr_trial_hit(trial, i);
        const struct sr_subject *subject = place_hit(triage, &hit);
        struct sr_found *found;
        if (triage->held != NULL && !sr_identity_equal(&hit.identity, &triage->held->identity))
            continue;
        if (!sr_findings_pass_over(findings, subject, &hit, &found) &&
            !sr_findings_examine(findings, subject, &hit, &found, error))
            return false;
        if (triage->held != NULL && found != NULL)
            found->hits += triage->held->hits - 1;
    }
    return true;
}

static bool run_alone(struct triage *triage, struct sr_error *error) {
    struct sr_sandbox *sandbox = sr_sandbox_new(&triage->subject, SR_RUN_KEEP_GOING);
    struct sr_trial trial;
    bool ran = sr_sandbox_run(sandbox, NULL, &trial, error) &&
               (!trial.found || add_hits(triage, &trial, error));
    if (ran && !trial.found &&
        (triage->held != NULL || triage->fuzzer->result->end == SR_FUZZER_DIED))
        note_unrepeatable(triage);
    else if (ran)
        discard_evidence(triage);
    sr_sandbox_free(sandbox);
    return ran;
}

/* The mutation loop's crashes come with their identity, so a known one need not run again. */
static bool pass_over_death(struct triage *triage, const struct sr_job_result *job) {
    if (job->end == SR_JOB_DONE)
        return false;
    struct sr_hit hit =
        sr_hit_of_death(&job->identity, job->crash, sr_worker_outcome(triage->fuzzer->worker));
    struct sr_found *found;
    const struct sr_subject *subject = place_hit(triage, &hit);
    if (!sr_findings_pass_over(triage->findings, subject, &hit, &found))
        return false;
    triage->findings->verdicts[hit.identity.verdict]++;
    return true;
}

static bool triage_input(struct triage *triage, struct sr_slice input,
                         const struct sr_job_result *job, struct sr_error *error) {
    const struct sr_fuzz_settings *settings = &triage->fuzzer->order.settings;
    triage->subject.setup = settings->setup;
    if (triage->original != NULL)
        sr_subject_fix_timeline(&triage->subject, &triage->original->timeline);
    /* A fuzzer that has passed its limit on memory saves whichever input it has. */
    bool fits = sr_subject_set_input(&triage->subject, input, settings->target) &&
                triage->subject.making == SR_MADE;
    bool done = !fits || pass_over_death(triage, job);
    if (!done) {
        save_evidence(triage, input, job->log);
        done = run_alone(triage, error);
    }
    sr_subject_release(&triage->subject);
    sr_text_release(&triage->input_copy);
    sr_text_release(&triage->log_copy);
    return done;
}

bool sr_fuzzer_triage(struct sr_findings *findings, const struct sr_fuzzer *fuzzer,
                      const struct sr_job_result *job, const struct sr_subject *subject,
                      struct sr_error *error) {
    return triage_input(&(struct triage){findings, fuzzer, .original = subject},
                        (struct sr_slice){fuzzer->result->input, fuzzer->result->input_length}, job,
                        error);
}

bool sr_fuzzer_triage_held(struct sr_findings *findings, const struct sr_fuzzer *fuzzer,
                           const struct sr_subject *subject, struct sr_error *error) {
    const struct sr_fuzz_tally *tally = fuzzer->tally;
    bool done = true;
    for (const struct sr_held_input *held = tally->held;
         done && held < tally->held + tally->held_count; held++)
        done = triage_input(
            &(struct triage){findings, fuzzer, held, .original = subject},
            (struct sr_slice){held->bytes, held->length},
            &(struct sr_job_result){SR_JOB_DONE, .log = sr_slice_of(held->identity.reason)}, error);
    return done;
}
