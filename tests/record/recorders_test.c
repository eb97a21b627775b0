/* Both recorders on a small C program. A window closes only if replaying its events gives the real
 * memory, so each test checks every byte that its exercise wrote. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "cpython/record/capture/instruction.h"
#include "cpython/record/capture/stepper.h"
#include "cpython/record/capture/valgrind.h"
#include "engine/timeline/memory.h"
#include "exercise.h"

static struct sr_trace trace;
static struct sr_error error;

static const char *tool; /* null for the stepper */

static bool try_to_record(const char *exercise) {
    char *argv[] = {EXERCISE, (char *)exercise, NULL};
    struct sr_tracee tracee = {.valgrind = tool};
    struct sr_window window = {tool == NULL ? &sr_stepper : &sr_valgrind,
                               &tracee,
                               {.instructions = INT64_MAX, .timeout = 300},
                               &trace,
                               .error = &error};
    struct sr_layout layout = {0};
    memset(layout.at, 0xff, sizeof layout.at);
    sr_timeline_clear(&trace.timeline, &layout);
    bool opened = sr_tracee_start(&tracee, argv, false, &error) &&
                  sr_tracee_run_to_window(&tracee, &(struct sr_opening){.seconds = 300}, &error);
    window.channel = sr_valgrind_channel(tracee.pid);
    bool recorded = opened && window.recorder->hold(&window) && sr_window_record(&window);
    sr_tracee_kill(&tracee);
    return recorded;
}

static void record(const char *exercise) {
    if (!try_to_record(exercise))
        fail_msg("%s", error.text);
    assert_int_equal(trace.ending, SR_ENDING_SIGNAL);
}

static int release(void **state) {
    (void)state;
    sr_trace_release(&trace);
    trace = (struct sr_trace){0};
    return 0;
}

/* The first store of the window at that offset in the arena. */
static const struct sr_event *find_store(uint64_t offset) {
    const struct sr_timeline *timeline = &trace.timeline;
    for (size_t i = timeline->start; i < timeline->events.count; i++)
        if (timeline->events.items[i].address == ARENA + offset &&
            timeline->events.items[i].kind == SR_EVENT_STORE)
            return &timeline->events.items[i];
    fail_msg("no store at offset %#x", (unsigned)offset);
    return NULL;
}

/* -1 if it is unmapped. */
static int last_byte(uint64_t offset) {
    struct sr_memory *memory = sr_memory_new();
    uint8_t byte;
    sr_memory_restart(memory, &trace.timeline, sr_timeline_end(&trace.timeline));
    size_t count = sr_memory_read(memory, ARENA + offset, &byte, 1);
    sr_memory_free(memory);
    return count == 1 ? byte : -1;
}

static void every_kind_of_store_is_logged_at_its_size(void **state) {
    (void)state;
    record("stores");
    assert_int_equal(find_store(1)->size, 1);
    assert_int_equal(find_store(32)->size, 2);
    assert_int_equal(last_byte(128 + 125), 1);
    assert_int_equal(last_byte(512 - 9), 4);
    assert_int_equal(find_store(600)->size, 10);
    assert_int_equal(find_store(0x1800 - 8)->value, 7);
    assert_int_equal(find_store(0x1800 - 10)->size, 2);
    assert_int_equal(find_store(0x2000)->size, FILL_SIZE);
    assert_int_equal(find_store(0x3800 - 39 * 8)->size, 40 * 8);
    assert_int_equal(find_store(0x4001)->size, 16);
}

static void mappings_come_and_go(void **state) {
    (void)state;
    record("mappings");
    assert_int_equal(last_byte(0), 1);
    assert_int_equal(last_byte(SR_PAGE), 0);
    assert_int_equal(last_byte(4 * SR_PAGE), -1);
}

static void the_kernels_writes_are_logged(void **state) {
    (void)state;
    record("kernel");
    assert_int_not_equal(last_byte(64), 0);
    assert_int_equal(last_byte(SR_PAGE), 'L');
    assert_int_equal(last_byte(2 * SR_PAGE), 'a');
    assert_int_equal(last_byte(3 * SR_PAGE), 'd');
}

static void the_stores_of_threads_are_in_their_true_order(void **state) {
    (void)state;
    record("threads");
    uint64_t counted = 0, by_thread[3] = {0}, turns = 0;
    uint32_t last = 0;
    assert_int_equal(trace.tids.count, 3);
    for (size_t i = trace.timeline.start; i < trace.timeline.events.count; i++) {
        const struct sr_event *event = &trace.timeline.events.items[i];
        if (event->address == ARENA) {
            assert_int_equal(event->value, ++counted);
            by_thread[event->strand]++;
            turns += event->strand != last;
            last = event->strand;
        }
    }
    assert_int_equal(by_thread[0], INCREMENTS);
    assert_int_equal(by_thread[1] + by_thread[2], INCREMENTS);
    assert_true(turns >= 8);
}

static void the_self_check_notices_a_missed_write(void **state) {
    (void)state;
    assert_false(try_to_record("unseen"));
    assert_non_null(strstr(error.text, "self-check failed: a write to 0x20000028"));
}

/* Not every machine can run these. */
static void avx512_stores_are_decoded(void **state) {
    (void)state;
    static const uint8_t whole[] = {0x62, 0xf1, 0xfe, 0x48, 0x7f, 0x47, 0x01};
    static const uint8_t masked[] = {0x62, 0xe1, 0x7f, 0x29, 0x7f, 0x07};
    static const uint8_t scatter[] = {0x62, 0xf2, 0x7d, 0x49, 0xa0, 0x04, 0x8f};
    struct user_regs_struct registers = {.rdi = 0x1000};
    struct sr_instruction instruction = sr_instruction_decode(whole, sizeof whole, 0);
    struct sr_extent extent = sr_instruction_extent(&instruction, &registers, &registers);
    assert_int_equal(instruction.effect, SR_EFFECT_STORE);
    assert_int_equal(extent.address, 0x1040);
    assert_int_equal(extent.size, 64);
    assert_int_equal(sr_instruction_decode(masked, sizeof masked, 0).effect, SR_EFFECT_MASKED);
    assert_int_equal(sr_instruction_decode(scatter, sizeof scatter, 0).effect, SR_EFFECT_UNKNOWN);
    assert_int_equal(sr_instruction_decode(whole, 3, 0).effect, SR_EFFECT_UNKNOWN);
}

/* With an argument, it tests the Valgrind tool at that path. */
int main(int argc, char **argv) {
    tool = argc > 1 ? argv[1] : NULL;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_kind_of_store_is_logged_at_its_size, release),
        cmocka_unit_test_teardown(mappings_come_and_go, release),
        cmocka_unit_test_teardown(the_kernels_writes_are_logged, release),
        cmocka_unit_test_teardown(the_stores_of_threads_are_in_their_true_order, release),
        cmocka_unit_test_teardown(the_self_check_notices_a_missed_write, release),
        cmocka_unit_test(avx512_stores_are_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
