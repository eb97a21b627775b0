#include "search/findings/causes.h"

#include "run/isolate/sandbox.h"

/* Replaces each advance with a sample at that instant. With `last_only`, no other sample stays. */
static void sample_in_place_of_advances(struct sr_subject *calm, const struct sr_subject *raced,
                                        bool last_only) {
    struct sr_schedule schedule = {0};
    for (size_t i = 0; i < raced->schedule.cues.count; i++) {
        struct sr_cue cue = raced->schedule.cues.items[i];
        if (last_only)
            schedule.cues.count = 0;
        if (cue.action == SR_CUE_ADVANCE)
            cue = (struct sr_cue){SR_CUE_SAMPLE, .instant = cue.instant};
        *SR_PUSH(schedule.cues) = cue;
    }
    sr_subject_set_schedule(calm, &schedule);
    SR_RELEASE(schedule.cues);
}

/* Whether it gives a wrong answer. */
static bool run_calmly(struct sr_subject *calm, struct sr_identity *identity) {
    struct sr_sandbox *sandbox = sr_sandbox_new(calm, SR_RUN_AS_STORED);
    struct sr_trial trial;
    struct sr_error ignored; /* the race then stands */
    bool wrong = sr_sandbox_run(sandbox, NULL, &trial, &ignored) && trial.found &&
                 sr_is_wrong_answer(trial.identity.verdict);
    *identity = trial.identity;
    sr_sandbox_free(sandbox);
    return wrong;
}

/* A stale cache, or a half-done operation, also shows in a race, and then under other verdicts.
 * A bug that even a cold and still target shows is another one, unless it looks the same. */
static bool needs_no_race(struct sr_subject *calm, const struct sr_subject *raced,
                          struct sr_identity *identity) {
    struct sr_identity cold, warm;
    sample_in_place_of_advances(calm, raced, true);
    if (run_calmly(calm, &cold))
        return sr_identity_equal(&cold, identity);
    sample_in_place_of_advances(calm, raced, false);
    if (!run_calmly(calm, &warm))
        return false;
    *identity = warm;
    return true;
}

struct sr_cause sr_cause_find(struct sr_subject *subject, const struct sr_identity *identity,
                              sr_cause_locator *locate) {
    struct sr_cause cause = {*identity, .steps = sr_pattern_of(&subject->test_case)};
    struct sr_subject calm = {0};
    if (locate == NULL)
        return cause;
    if (sr_is_wrong_answer(identity->verdict) && sr_pattern_has(&cause.steps, SR_OP_ADVANCE)) {
        sr_subject_borrow(&calm, subject);
        if (needs_no_race(&calm, subject, &cause.identity))
            subject = &calm;
    }
    cause.steps = sr_pattern_of(&subject->test_case);
    locate(subject, &cause);
    cause.identity = *identity;
    sr_subject_release(&calm);
    return cause;
}
