#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "engine/timeline/memory.h"
#include "layout/catalog.h"
#include "search/scenario/infer_schedule.h"

enum { BASE = 0x10000, BYTES = 256, EVENTS = 40, ACCESSES = 12 };

static struct sr_timeline timeline;

static void begin_timeline(void) {
    sr_timeline_clear(&timeline, sr_layout_builtin(0));
    *SR_PUSH(timeline.events) = (struct sr_event){BASE, .size = SR_PAGE, .kind = SR_EVENT_MAP};
    timeline.start = 1;
}

static void store_word(uint64_t address, uint64_t value) {
    sr_timeline_store(&timeline, SR_NO_INDEX, address, &value, sizeof value);
}

static bool see(struct sr_inferred_schedule *inferred, uint64_t address, bool write,
                sr_instant first, sr_instant last) {
    return sr_infer_access(inferred, &timeline, address, 8, write, (struct sr_period){first, last});
}

static void only_stores_that_touch_an_access_count(void **state) {
    (void)state;
    begin_timeline();
    store_word(BASE, 1);
    store_word(BASE + 8, 2);
    store_word(BASE + 16, 3);
    struct sr_inferred_schedule inferred = sr_infer_start(1);
    assert_false(see(&inferred, BASE + 24, false, 1, 2));
    assert_true(see(&inferred, BASE + 4, false, 3, 3));
    assert_false(see(&inferred, BASE + 8, false, 3, 3));
    assert_int_equal(inferred.circumstances.advances, 1);
    assert_true(see(&inferred, BASE + 16, false, 3, 4));
    assert_int_equal(inferred.circumstances.advances, SR_COUNTLESS_ADVANCES);
    assert_int_equal(inferred.circumstances.window.first, 1);
    assert_int_equal(inferred.circumstances.window.last, 4);
}

static void a_test_of_the_anchor_is_ordered_with_writes_only(void **state) {
    (void)state;
    begin_timeline();
    *SR_PUSH(timeline.events) = (struct sr_event){BASE, .kind = SR_EVENT_TEST};
    struct sr_inferred_schedule inferred = sr_infer_start(1);
    assert_false(see(&inferred, BASE, false, 2, 2));
    assert_true(see(&inferred, BASE, true, 2, 2));
}

static uint64_t word_at(struct sr_memory *memory, sr_instant instant, uint64_t address) {
    uint64_t word = 0;
    sr_memory_restart(memory, &timeline, instant);
    assert_int_equal(sr_memory_read(memory, address, &word, sizeof word), sizeof word);
    return word;
}

/* Soundness: at whichever instant of its bracket a copy really happened, the schedule with the
 * counted advances serves the same bytes. */
static void the_counted_schedule_serves_the_same_bytes(void **state) {
    (void)state;
    struct sr_random random = {7};
    struct sr_memory *memory = sr_memory_new();
    unsigned checked_after_a_move = 0;
    for (unsigned trial = 0; trial < 500; trial++) {
        begin_timeline();
        for (unsigned i = 0; i < EVENTS; i++)
            store_word(BASE + sr_random_below(&random, BYTES), sr_random_next(&random));
        struct sr_inferred_schedule inferred = sr_infer_start(1);
        sr_instant now = 1;
        for (uint32_t i = 0, moves = 0; i < ACCESSES; i++) {
            uint64_t address = BASE + sr_random_below(&random, BYTES);
            sr_instant first = now + (sr_instant)sr_random_below(&random, 3);
            sr_instant before = inferred.served;
            now = first + (sr_instant)sr_random_below(&random, 2);
            see(&inferred, address, false, first, now);
            if (inferred.circumstances.advances == SR_COUNTLESS_ADVANCES)
                break;
            moves += inferred.served != before;
            assert_true(moves <= inferred.circumstances.advances);
            for (sr_instant real = first; real <= now; real++)
                assert_int_equal(word_at(memory, real, address),
                                 word_at(memory, inferred.served, address));
            checked_after_a_move += moves > 0;
        }
    }
    assert_true(checked_after_a_move > 1000);
    sr_memory_free(memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_stores_that_touch_an_access_count),
        cmocka_unit_test(a_test_of_the_anchor_is_ordered_with_writes_only),
        cmocka_unit_test(the_counted_schedule_serves_the_same_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
