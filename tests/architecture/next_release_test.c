/* Linked with a release 3.99, which is one more layout and one more row: see CMakeLists.txt. */
#include "../unit/rig.h"

#include "engine/case/bytes.h"
#include "layout/catalog.h"
#include "search/libfuzzer/harness.h"

static const struct sr_layout *named(const char *name) {
    const struct sr_layout *layout = sr_layout_named(sr_slice_of(name));
    assert_non_null(layout);
    return layout;
}

/* The mutation loop, the scenarios and the unit tests all go through the main builds. */
static void it_is_the_newest_main_build(void **state) {
    (void)state;
    assert_ptr_equal(sr_layout_main(sr_layout_main_count() - 1), named("3.99"));
}

static void it_behaves_as_the_release_before(void **state) {
    struct rig *rig = *state;
    static const char steps[] = "call a\ncall b via=constructor\nresume w\nyield\nthread 2\n"
                                "task 2\nrun 1\nawait q\nsuspend\n";
    rig_load(rig, "3.15", steps);
    sr_instant end = sr_timeline_end(&rig->timeline);
    rig_load(rig, "3.99", steps);
    assert_int_equal(sr_timeline_end(&rig->timeline), end);
    rig_expect_clean(rig);
    assert_int_equal(rig->outcome->verdicts[SR_EXACT], 4);
}

static void the_mutator_reaches_it(void **state) {
    struct rig *rig = *state;
    static uint8_t counters[SR_FEATURE_COUNTERS];
    struct sr_fuzz_tally tally = {0};
    struct sr_fuzz_settings settings = {&(struct sr_setup){.adapter = &sr_core_adapter},
                                        &sr_targets[SR_TARGET_RACE], .tally = &tally};
    struct sr_harness *harness = sr_harness_new(&settings, counters);
    for (uint64_t seed = 0; seed < 5000 && rig->test_case.layout != named("3.99"); seed++)
        sr_case_decode(&rig->test_case, sr_harness_mutate(harness, sr_slice_of(""), 256, seed),
                       NULL);
    assert_ptr_equal(rig->test_case.layout, named("3.99"));
    sr_harness_free(harness);
}

static void every_stored_input_keeps_its_build(void **state) {
    struct rig *rig = *state;
    static const char *const first_release[] = {"3.11",  "3.12", "3.13",   "3.13t", "3.14",
                                                "3.14t", "3.15", "3.13.0", "3.14.0"};
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
        const char input[] = {SR_TARGET_RACE, (char)byte, SR_OP_CALL, 0};
        sr_case_decode(&rig->test_case, (struct sr_slice){input, sizeof input}, NULL);
        assert_ptr_equal(rig->test_case.layout, named(first_release[byte % 9]));
        assert_int_equal(rig->test_case.steps.count, 1);
    }
    struct sr_adapter narrow = sr_core_adapter;
    narrow.builds = "3.12 3.99";
    assert_ptr_equal(sr_supported_build(&narrow, named("3.14.0")), named("3.12"));
    narrow.builds = "3.99";
    assert_ptr_equal(sr_supported_build(&narrow, named("3.14.0")), named("3.99"));
}

static void an_input_can_name_every_build(void **state) {
    struct rig *rig = *state;
    struct sr_text input = {0};
    rig_load(rig, "3.99", "call a\nreturn\n");
    for (size_t i = 0; i < sr_layout_builtin_count(); i++) {
        rig->test_case.layout = sr_layout_builtin(i);
        sr_case_encode(&input, &rig->test_case, &sr_targets[SR_TARGET_RACE], SIZE_MAX);
        sr_case_decode(&rig->test_case, sr_text_slice(&input), NULL);
        assert_ptr_equal(rig->test_case.layout, sr_layout_builtin(i));
        assert_int_equal(rig->test_case.steps.count, 2);
    }
    sr_text_release(&input);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(it_is_the_newest_main_build),   RIG_TEST(it_behaves_as_the_release_before),
        RIG_TEST(the_mutator_reaches_it),        RIG_TEST(every_stored_input_keeps_its_build),
        RIG_TEST(an_input_can_name_every_build),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
