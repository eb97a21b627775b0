#include "run/identity/cause.h"
#include "search/subjects.h"

static struct sr_cause cause_of(enum sr_verdict verdict, const char *steps) {
    struct sr_cause cause = {.identity = sr_identity_of(verdict, "a reason")};
    struct sr_slice wrong;
    assert_true(sr_pattern_parse(sr_slice_of(steps), &cause.steps, &wrong));
    return cause;
}

static void a_shared_count_does_not_join_two_bugs(void **state) {
    (void)state;
    struct sr_cause line = cause_of(SR_GARBLED, "call.times");
    struct sr_cause shim = cause_of(SR_PHANTOM, "call.via=constructor+call.times");
    struct sr_cause cut = cause_of(SR_ERASED, "call.times");
    assert_false(sr_cause_same(&line, &shim));
    assert_true(sr_cause_same(&line, &cut));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_shared_count_does_not_join_two_bugs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
