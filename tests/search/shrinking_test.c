/* Each regression case is buried in seeded noise. Shrinking must keep its finding, and get rid of
 * the noise. */
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "bugs/bugs.h"
#include "run/isolate/sandbox.h"
#include "run/load/load.h"
#include "search/shrink/shrink.h"
#include "search/subjects.h"

enum { NOISE_STEPS = 40, NOISE_ATTEMPTS = 400, MOST_STEPS = 15 };

static const struct sr_setup setup = {.adapter = &sr_core_adapter};

/* The verdict is SR_EXACT if there is no finding. */
static struct sr_identity run_in(struct sr_sandbox *sandbox, const struct sr_case *variant) {
    struct sr_trial trial;
    struct sr_error error;
    if (!sr_sandbox_run(sandbox, variant, &trial, &error))
        fail_msg("%s", error.text);
    return trial.identity;
}

static struct sr_identity run_afresh(struct sr_subject *subject) {
    struct sr_sandbox *sandbox = sr_sandbox_new(subject, SR_RUN_AS_STORED);
    struct sr_identity identity = run_in(sandbox, NULL);
    sr_sandbox_free(sandbox);
    return identity;
}

static void insert_random_step(struct sr_case *test_case, struct sr_random *random) {
    struct sr_step step = sr_step_of((enum sr_op)sr_random_below(random, SR_OP_COUNT));
    for (size_t i = 0; sr_ops[step.op].operands[i].key != NULL; i++) {
        const struct sr_operand_info *info = &sr_ops[step.op].operands[i];
        step.operands[i] += sr_random_below(random, SR_MIN(info->max - info->min, 3U) + 1);
    }
    size_t at = sr_random_below(random, test_case->steps.count + 1);
    (void)SR_PUSH(test_case->steps);
    struct sr_step *steps = test_case->steps.items;
    memmove(&steps[at + 1], &steps[at], (test_case->steps.count - 1 - at) * sizeof step);
    steps[at] = step;
}

static void add_noise_around(struct sr_subject *subject, const struct sr_identity *identity,
                             uint64_t seed) {
    struct sr_random random = {seed};
    struct sr_sandbox *sandbox = sr_sandbox_new(subject, SR_RUN_AS_STORED);
    struct sr_case noisy = {0};
    for (size_t i = 0; i < NOISE_ATTEMPTS && subject->test_case.steps.count < NOISE_STEPS; i++) {
        sr_case_copy(&noisy, &subject->test_case);
        insert_random_step(&noisy, &random);
        sr_sandbox_renew(sandbox);
        struct sr_identity found = run_in(sandbox, &noisy);
        if (sr_identity_equal(&found, identity))
            sr_subject_set_case(subject, &noisy);
    }
    sr_case_release(&noisy);
    sr_sandbox_free(sandbox);
}

static void shrink_into(struct sr_subject *subject, const struct sr_identity *identity,
                        struct sr_text *text) {
    struct sr_error error;
    struct sr_shrinking shrinking;
    if (!sr_shrink(subject, &(struct sr_hit){*identity, .needs = SR_CORRUPT}, &shrinking, &error))
        fail_msg("%s", error.text);
    sr_subject_write(subject, NULL, NULL, text);
}

static void check_shrinking(struct sr_subject *subject, const char *bug, uint64_t seed) {
    struct sr_subject twin = {0};
    struct sr_text once = {0}, again = {0};
    bool corrupt = subject->timeline.corrupt;
    sr_bugs_on = sr_bug_mask(bug);
    struct sr_identity identity = run_afresh(subject);
    assert_int_not_equal(identity.verdict, SR_EXACT);
    add_noise_around(subject, &identity, seed);
    assert_true(subject->test_case.steps.count > MOST_STEPS);

    sr_subject_borrow(&twin, subject);
    shrink_into(subject, &identity, &once);
    shrink_into(&twin, &identity, &again);
    assert_string_equal(once.bytes, again.bytes);
    struct sr_identity kept = run_afresh(subject);
    if (!sr_identity_equal(&kept, &identity))
        fail_msg("%s lost its finding in\n%s", bug, once.bytes);
    if (subject->test_case.steps.count > MOST_STEPS || subject->timeline.corrupt > corrupt)
        fail_msg("%s shrank only to\n%s", bug, once.bytes);
    sr_bugs_on = 0;
    if (run_afresh(subject).verdict != SR_EXACT)
        fail_msg("this fails without %s\n%s", bug, once.bytes);

    sr_text_release(&once);
    sr_text_release(&again);
    sr_subject_release(&twin);
}

/* Crashes need a sanitizer, and are shrunk by the tests of the command line. */
static void keeps_each_wrong_answer(void **state) {
    (void)state;
    size_t checked = 0;
    for (size_t i = 0; i < SR_BUG_COUNT; i++) {
        struct sr_subject subject = {.setup = &setup};
        struct sr_text path = {0};
        struct sr_error error;
        sr_text_printf(&path, HERE "/../../corpus/regressions/%s.case", sr_bugs[i].name);
        if (access(path.bytes, R_OK) == 0 &&
            strstr("crash hang bloat", sr_bugs[i].verdict) == NULL) {
            assert_true(sr_subject_load(&subject, path.bytes, &error));
            check_shrinking(&subject, sr_bugs[i].name,
                            sr_hash(0, sr_bugs[i].name, strlen(sr_bugs[i].name)));
            checked++;
        }
        sr_subject_release(&subject);
        sr_text_release(&path);
    }
    assert_true(checked >= 10);
}

static void a_skipped_step_moves_no_cue(void **state) {
    (void)state;
    struct sr_subject subject = {.setup = &setup};
    struct sr_case with_skipped = {0};
    struct sr_text text = {0};
    sr_bugs_on = 0;
    load_steps(&subject, "3.13", "call a\nsample stores=3\nreturn\ncall b\n");
    /* With no frame, the return is skipped. The sample must not slide into the next step. */
    sr_case_copy(&with_skipped, &subject.test_case);
    with_skipped.steps.items[0] = sr_step_of(SR_OP_CODE);
    sr_subject_set_case(&subject, &with_skipped);
    sr_subject_write(&subject, NULL, NULL, &text);
    assert_non_null(strstr(text.bytes, "\ncode a\nsample\ncall b\n"));
    sr_text_release(&text);
    sr_case_release(&with_skipped);
    sr_subject_release(&subject);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_each_wrong_answer),
        cmocka_unit_test(a_skipped_step_moves_no_cue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
