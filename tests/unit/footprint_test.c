/* What the model holds: in proportion to the case, and no more after many cases than after one. */
#include "rig.h"

#include <sanitizer/allocator_interface.h>

enum { DEPTH = 1000 };

static size_t count_true_frames(struct rig *rig, unsigned eager_tasks) {
    struct sr_text steps = {0};
    sr_text_printf(&steps, "run 1\n");
    for (unsigned i = 0; i < eager_tasks; i++)
        sr_text_printf(&steps, "task %u start=eager\n", 2 + i);
    sr_text_printf(&steps, "call a times=%d\nsample\nreturn times=%d\n", DEPTH, DEPTH);
    rig_load(rig, "3.14", sr_text_string(&steps));
    sr_text_release(&steps);
    rig_expect_clean(rig);
    return rig->timeline.truth.frames.count;
}

static void nested_tasks_each_copy_a_frame_once(void **state) {
    size_t alone = count_true_frames(*state, 0); /* the thread's frames, and one copy */
    for (unsigned eager_tasks = 1; eager_tasks <= 3; eager_tasks++)
        assert_in_range(count_true_frames(*state, eager_tasks), alone,
                        (alone / 2 + 100) * (2 + eager_tasks));
}

/* A deep stack, in a thread and a task that have `place` others before them. */
static size_t count_bytes_after_deep_stack(struct rig *rig, unsigned place) {
    char steps[200];
    snprintf(steps, sizeof steps, "thread %u\ntask 1 times=%u\nrun %u\ncall a via=c times=%d\n",
             place + 1, place + 1, place + 1, DEPTH);
    rig_load(rig, "3.14", steps);
    return __sanitizer_get_current_allocated_bytes();
}

static void room_does_not_add_up_over_cases(void **state) {
    enum { PLACES = 40, SMALL_ARRAYS = 32 << 10 };
    size_t first = count_bytes_after_deep_stack(*state, PLACES);
    for (unsigned place = 1; place < PLACES; place++)
        assert_in_range(count_bytes_after_deep_stack(*state, place), 1, first + SMALL_ARRAYS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(nested_tasks_each_copy_a_frame_once),
        RIG_TEST(room_does_not_add_up_over_cases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
