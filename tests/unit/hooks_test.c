/* What an adapter's hook is told, and when. */
#include "rig.h"

#include <string.h>

static struct {
    char told[256];
    bool sampling, has_lock, never_ready;
    struct sr_hook last;
} probe;

static void tell(const char *word) {
    size_t length = strlen(probe.told);
    snprintf(probe.told + length, sizeof probe.told - length, "%s ", word);
}

static bool hook(void *state, struct sr_host *host, const struct sr_hook *hook) {
    static const char *const words[] = {"start", "end",  "free", "loop",  "task",
                                        "link",  "done", "park", "resume"};
    (void)state;
    (void)host;
    if ((probe.has_lock && probe.sampling) || probe.never_ready)
        return false;
    tell(words[hook->kind]);
    probe.last = *hook;
    return true;
}

static void sample(void *state, struct sr_host *host) {
    tell("[");
    probe.sampling = true;
    sr_core_adapter.sample(state, host);
    probe.sampling = false;
    tell("]");
}

static bool run(struct rig *rig, const char *build, const char *steps) {
    static struct sr_adapter adapter;
    adapter = sr_core_adapter;
    adapter.hook = hook;
    adapter.sample = sample;
    rig->options.adapter = &adapter;
    probe.told[0] = '\0';
    rig_load(rig, build, steps);
    return rig_run(rig);
}

static void expect_told(struct rig *rig, const char *build, const char *steps, const char *told) {
    assert_false(run(rig, build, steps));
    assert_string_equal(probe.told, told);
}

static void a_thread_is_known_from_its_first_frame_until_it_ends(void **state) {
    expect_told(*state, "3.11", "sample\nthread 2\nsample\ncall a\nsample\nexit\n",
                "[ ] [ ] start [ ] end [ ] ");
    assert_int_equal(probe.last.native_thread_id, 1002);
}

static void a_new_profiler_is_told_only_what_there_is(void **state) {
    expect_told(*state, "3.13", "thread 2\ncall a\nexit\nfree a\nrun 1\nreturn\ntask 2\n",
                "start loop task [ ] ");
    assert_int_not_equal(probe.last.inner, 0);
}

static void only_a_python_with_code_watchers_tells_of_freed_code(void **state) {
    expect_told(*state, "3.11", "code a\nsample\nfree a\n", "[ ] [ ] ");
    expect_told(*state, "3.12", "code a\nsample\nfree a\n", "[ ] free [ ] ");
    const struct rig *rig = *state;
    assert_int_equal(probe.last.object, SR_LAST(rig->timeline.objects).address);
}

static void tasks_are_created_linked_and_done(void **state) {
    expect_told(*state, "3.14",
                "sample\ntask 2 times=2\nrun 1\nsuspend on=gather task=2 times=2\nrun 2\nreturn\n",
                "[ ] start loop task task task link link done [ ] ");
}

static void greenlets_are_parked_and_resumed(void **state) {
    expect_told(*state, "3.13", "call a\nsample\ngreenlet 2\n", "start [ ] park [ ] ");
    assert_int_not_equal(probe.last.inner, 0);
    expect_told(*state, "3.13", "call a\ngreenlet 2\nsample\ngreenlet 1\n",
                "start park [ ] resume [ ] ");
}

static void a_hook_arrives_between_two_reads_or_the_target_waits(void **state) {
    static const char steps[] = "call a\nsample\nreturn\nfree a\ncall b\nadvance read=3\n";
    struct rig *rig = *state;
    expect_told(rig, "3.13", steps, "start [ free ] [ ] ");
    probe.has_lock = true;
    expect_told(rig, "3.13", steps, "start [ ] free [ ] ");
    probe.has_lock = false;
}

static void a_hook_that_always_waits_is_a_hang(void **state) {
    struct rig *rig = *state;
    probe.never_ready = true;
    assert_true(run(rig, "3.13", "call a\n"));
    assert_int_equal(rig->outcome->findings[0].judgement.verdict, SR_HANG);
    probe.never_ready = false;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_thread_is_known_from_its_first_frame_until_it_ends),
        RIG_TEST(a_new_profiler_is_told_only_what_there_is),
        RIG_TEST(only_a_python_with_code_watchers_tells_of_freed_code),
        RIG_TEST(tasks_are_created_linked_and_done),
        RIG_TEST(greenlets_are_parked_and_resumed),
        RIG_TEST(a_hook_arrives_between_two_reads_or_the_target_waits),
        RIG_TEST(a_hook_that_always_waits_is_a_hang),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
