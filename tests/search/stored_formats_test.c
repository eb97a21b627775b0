/* The accepted findings and the baseline: stored files, their variants, and damage to them. */
#include <string.h>

#include "base/file.h"
#include "profilers/damage.h"
#include "search/regress/baseline.h"
#include "search/subjects.h"

#define ACCEPTED_FILE HERE "/../stability/version1/accepted.txt"
#define BASELINE_FILE HERE "/baseline.json"
#define TORN "frames that were never on the stack together"

static bool covers(struct sr_accepted *accepted, enum sr_verdict verdict, const char *reason,
                   struct sr_build_name python, const char *path) {
    struct sr_identity identity = sr_identity_of(verdict, reason);
    return sr_accepted_find(accepted, &identity, python, path, NULL) != NULL;
}

static void expect_frozen_entries(struct sr_accepted *accepted) {
    struct sr_build_name named = {"3.12"}, other = {"3.13"};
    assert_int_equal(accepted->entries.count, 2);
    assert_string_equal(accepted->entries.items[0].why, "see #12");
    assert_true(covers(accepted, SR_TORN, TORN, named, "x/slot-1.case"));
    assert_false(covers(accepted, SR_TORN, TORN, other, "x/slot-1.case"));
    assert_false(covers(accepted, SR_TORN, TORN, named, "slot-/other.case"));
    assert_false(covers(accepted, SR_TORN, TORN, named, NULL));
    assert_false(covers(accepted, SR_ERASED, TORN, named, "slot-1.case"));
    assert_true(covers(accepted, SR_CRASH, "SEGV in Frame::read < walk", other, NULL));
    assert_false(covers(accepted, SR_CRASH, "SEGV in Frame::read", other, NULL));
}

static void an_entry_covers_one_finding(void **state) {
    (void)state;
    struct sr_accepted accepted = {0};
    struct sr_error error;
    assert_true(sr_accepted_load(ACCEPTED_FILE, &accepted, &error));
    expect_frozen_entries(&accepted);
    assert_true(sr_accepted_parse(
        sr_slice_of("\xef\xbb\xbf\r\n\tStackrace  ACCEPTED\t1\r\n\r\n"
                    "\tTORN\tCase=Slot-*.case  Python=3.12 :\tFrames  that were never on the "
                    "stack together#see #12 \r\nCrash:SEGV in Frame::read < walk # soon"),
        "pasted", &accepted, &error));
    expect_frozen_entries(&accepted);
    sr_accepted_release(&accepted);
}

static void a_suggested_entry_covers_its_finding(void **state) {
    (void)state;
    const char *path = "some dir/é [a]: #1*.case";
    struct sr_identity identity = sr_identity_of(SR_CRASH, "SEGV in A::operator[] < b");
    struct sr_build_name python = {"3.14t"};
    struct sr_accepted accepted = {0};
    struct sr_text text = {0};
    struct sr_error error;
    sr_text_printf(&text, "stackrace accepted 1\n");
    sr_accepted_suggest(&text, &identity, SR_REACHABLE, python, path);
    assert_false(sr_accepted_parse(sr_text_slice(&text), "f", &accepted, &error));
    assert_string_equal(error.text, "f:2: say why this is accepted, after a '#'");
    sr_text_printf(&text, " known");
    assert_true(sr_accepted_parse(sr_text_slice(&text), "f", &accepted, &error));
    assert_non_null(sr_accepted_find(&accepted, &identity, python, path, NULL));
    sr_accepted_release(&accepted);
    sr_text_release(&text);
}

static struct sr_check make_check(void) {
    static const struct sr_corpus_file file = {.name = "regressions/a.case"};
    struct sr_check check = {.file = &file, .cue_digest = 0xff, .counts = {2, 60, 400, 30}};
    *SR_PUSH(check.findings) = (struct sr_check_finding){.identity = {SR_TORN, "still here"}};
    *SR_PUSH(check.findings) = (struct sr_check_finding){.identity = {SR_TORN, "another"}};
    return check;
}

static void a_baseline_sorts_the_findings(void **state) {
    (void)state;
    struct sr_baseline baseline = {0};
    struct sr_check check = make_check();
    struct sr_error error;
    assert_true(sr_baseline_load(BASELINE_FILE, &baseline, &error));
    sr_baseline_compare(&baseline, &check);
    assert_int_equal(check.findings.count, 3);
    assert_int_equal(check.findings.items[0].status, SR_UNCHANGED);
    assert_int_equal(check.findings.items[1].status, SR_NEW);
    assert_int_equal(check.findings.items[2].status, SR_FIXED);
    assert_false(check.cues_moved);
    assert_int_equal(baseline.before.declined, 10);
    assert_int_equal(baseline.after.declined, 30);
    SR_RELEASE(check.findings);
    sr_baseline_release(&baseline);
}

static void an_interrupted_check_cries_no_wolf_and_fixes_nothing(void **state) {
    (void)state;
    struct sr_baseline baseline = {0};
    struct sr_check check = make_check();
    struct sr_error error;
    check.interrupted = true;
    assert_true(sr_baseline_load(BASELINE_FILE, &baseline, &error));
    sr_baseline_compare(&baseline, &check);
    assert_int_equal(check.findings.count, 2);
    assert_int_equal(check.findings.items[0].status, SR_UNCHANGED);
    assert_int_equal(baseline.compared, 0);
    SR_RELEASE(check.findings);
    sr_baseline_release(&baseline);
}

static bool use_accepted(struct sr_slice text, struct sr_error *error) {
    struct sr_accepted accepted = {0};
    bool parsed = sr_accepted_parse(text, "damaged", &accepted, error);
    for (size_t i = 0; parsed && i < accepted.entries.count; i++)
        assert_true(accepted.entries.items[i].why[0] != '\0');
    if (parsed)
        covers(&accepted, SR_TORN, TORN, (struct sr_build_name){"3.12"}, "slot-1.case");
    sr_accepted_release(&accepted);
    return parsed;
}

static bool use_baseline(struct sr_slice text, struct sr_error *error) {
    struct sr_baseline baseline = {0};
    struct sr_check check = make_check();
    bool parsed = sr_baseline_parse(text, "damaged", &baseline, error);
    if (parsed)
        sr_baseline_compare(&baseline, &check);
    SR_RELEASE(check.findings);
    sr_baseline_release(&baseline);
    return parsed;
}

static void damage_file(const char *path, bool (*use)(struct sr_slice, struct sr_error *)) {
    enum { ROUNDS = 10000 };
    struct sr_random random = {2};
    struct sr_text valid = {0};
    struct sr_error error;
    size_t parsed = 0;
    assert_true(sr_file_read(path, SR_ACCEPTED_FILE_LIMIT, &valid, &error));
    for (int i = 0; i < ROUNDS; i++) {
        struct sr_slice text = damage(valid.bytes, &random);
        if (use(text, &error))
            parsed++;
        else
            assert_memory_equal(error.text, "damaged:", strlen("damaged:"));
        free((void *)text.bytes);
    }
    assert_in_range(parsed, 10, ROUNDS - 10);
    sr_text_release(&valid);
}

static void damage_is_read_or_refused(void **state) {
    (void)state;
    damage_file(ACCEPTED_FILE, use_accepted);
    damage_file(BASELINE_FILE, use_baseline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_covers_one_finding),
        cmocka_unit_test(a_suggested_entry_covers_its_finding),
        cmocka_unit_test(a_baseline_sorts_the_findings),
        cmocka_unit_test(an_interrupted_check_cries_no_wolf_and_fixes_nothing),
        cmocka_unit_test(damage_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
