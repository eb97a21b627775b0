/* Seeded walks through the harness, with no engine: each input is a mutant of the last. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/random.h"
#include "layout/catalog.h"
#include "search/libfuzzer/harness.h"

enum { ROUNDS = 800, INPUT_LIMIT = 1024 };

struct walk {
    struct sr_fuzz_tally tally;
    uint64_t digest;
    uint64_t ops, builds; /* a bit for each that was seen */
};

static void check_input(struct walk *walk, struct sr_slice input,
                        const struct sr_fuzz_target *target) {
    struct sr_case test_case = {0};
    struct sr_text again = {0};
    assert_ptr_equal(sr_target_of_input(input), target);
    sr_case_decode(&test_case, input, &sr_targets[SR_TARGET_ANY]);
    sr_case_encode(&again, &test_case, target, SIZE_MAX);
    assert_true(sr_slice_equal(sr_text_slice(&again), input)); /* so nothing wraps round */
    assert_in_range(test_case.steps.count, 0, SR_FUZZ_STEPS);
    for (size_t i = 0; i < test_case.steps.count; i++) {
        assert_true(sr_target_admits(target, &test_case.steps.items[i]));
        walk->ops |= UINT64_C(1) << test_case.steps.items[i].op;
    }
    for (size_t i = 0; i < sr_layout_main_count(); i++)
        walk->builds |= (uint64_t)(test_case.layout == sr_layout_main(i)) << i;
    walk->digest = sr_hash(walk->digest, input.bytes, input.length);
    sr_text_release(&again);
    sr_case_release(&test_case);
}

static struct walk take_walk(enum sr_target_id id, const struct sr_adapter *adapter, size_t limit) {
    static uint8_t counters[SR_FEATURE_COUNTERS];
    struct walk walk = {0};
    struct sr_fuzz_settings settings = {&(struct sr_setup){.adapter = adapter}, &sr_targets[id],
                                        .tally = &walk.tally};
    struct sr_harness *harness = sr_harness_new(&settings, counters);
    struct sr_text input = {0}, donor = {0};
    for (uint64_t round = 0; round < ROUNDS; round++) {
        sr_harness_test(harness, sr_text_slice(&input));
        struct sr_slice mutant =
            round % 2 == 0 ? sr_harness_mutate(harness, sr_text_slice(&input), limit, sr_mix(round))
                           : sr_harness_cross_over(harness, sr_text_slice(&input),
                                                   sr_text_slice(&donor), limit, sr_mix(round));
        assert_in_range(mutant.length, 2, limit);
        check_input(&walk, mutant, &sr_targets[id]);
        struct sr_text *kept = round % 16 == 0 ? &donor : &input;
        sr_text_clear(kept);
        sr_text_append(kept, mutant.bytes, mutant.length);
    }
    sr_text_release(&input);
    sr_text_release(&donor);
    sr_harness_free(harness);
    return walk;
}

static void each_target_reaches_all_its_steps_and_builds(void **state) {
    (void)state;
    for (enum sr_target_id id = SR_TARGET_ANY + 1; id < SR_TARGET_COUNT; id++) {
        struct walk walk = take_walk(id, &sr_core_adapter, INPUT_LIMIT);
        assert_int_equal(walk.ops, sr_targets[id].ops & ((UINT64_C(1) << SR_OP_COUNT) - 1));
        assert_int_equal(walk.builds, (UINT64_C(1) << sr_layout_main_count()) - 1);
    }
}

static void a_walk_repeats_and_keeps_to_a_small_limit(void **state) {
    (void)state;
    assert_int_equal(take_walk(SR_TARGET_RACE, &sr_core_adapter, 24).digest,
                     take_walk(SR_TARGET_RACE, &sr_core_adapter, 24).digest);
}

static void *reset_on_3_12(struct sr_host *host) {
    assert_int_equal(sr_python_version(host) >> 16, 0x030c);
    return sr_core_adapter.reset(host);
}

static void only_the_adapters_builds_are_run(void **state) {
    (void)state;
    struct sr_adapter adapter = sr_core_adapter;
    adapter.builds = "3.12";
    adapter.reset = reset_on_3_12;
    struct walk walk = take_walk(SR_TARGET_RACE, &adapter, INPUT_LIMIT);
    assert_int_equal(__builtin_popcountll(walk.builds), 1);
    uint64_t with_frame = 0;
    for (size_t i = 0; i < SR_TARGET_COUNT; i++)
        with_frame += walk.tally.targets[i].with_frame;
    assert_in_range(with_frame, ROUNDS / 2, ROUNDS);
}

static size_t count_events(struct sr_model *model, const struct sr_case *test_case) {
    struct sr_timeline timeline = {0};
    sr_model_run(model, test_case, &timeline);
    size_t count = timeline.events.count;
    sr_timeline_release(&timeline);
    return count;
}

/* The mutator and the shrinker both drop skipped steps, and rely on this. */
static void a_skipped_step_leaves_no_trace(void **state) {
    (void)state;
    struct sr_step steps[] = {sr_step_of(SR_OP_GREENLET), sr_step_of(SR_OP_TASK)};
    steps[1].operands[SR_NEW_TASK_START] = SR_START_EAGER;
    struct sr_case skipped = {sr_layout_named(sr_slice_of("3.11")), .steps = {steps, 2, 2}};
    struct sr_model *model = sr_model_new(&(struct sr_model_options){0});
    size_t events = count_events(model, &skipped);
    assert_non_null(sr_model_skip_reason(model, 0));
    assert_non_null(sr_model_skip_reason(model, 1));
    assert_int_equal(events, count_events(model, &(struct sr_case){.layout = skipped.layout}));
    sr_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_target_reaches_all_its_steps_and_builds),
        cmocka_unit_test(a_walk_repeats_and_keeps_to_a_small_limit),
        cmocka_unit_test(a_skipped_step_leaves_no_trace),
        cmocka_unit_test(only_the_adapters_builds_are_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
