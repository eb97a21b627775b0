/* Wide cases and varied values: each step gives what it says, and the core reads it right. */
#include "rig.h"

#include "bugs/bugs.h"

#include "engine/timeline/memory.h"

static const char *const builds[] = {"3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"};

static uint64_t value_at_end(const struct rig *rig, uint64_t object, enum sr_field field) {
    struct sr_memory *memory = sr_memory_new();
    sr_memory_restart(memory, &rig->timeline, SR_FOREVER);
    uint64_t value =
        sr_memory_number(memory, object + rig->timeline.layout.at[field], sr_fields[field].width);
    sr_memory_free(memory);
    return value;
}

static const struct sr_object *find_object(const struct rig *rig, enum sr_kind kind,
                                           uint32_t back) {
    for (size_t i = rig->timeline.objects.count; i-- > 0;)
        if (rig->timeline.objects.items[i].kind == kind && back-- == 0)
            return &rig->timeline.objects.items[i];
    fail();
    return NULL;
}

static void expect_exact(struct rig *rig, const char *build, const char *steps, uint64_t stacks) {
    rig_load(rig, build, steps);
    rig_expect_clean(rig);
    assert_int_equal(rig->outcome->verdicts[SR_EXACT], stacks);
}

static void every_count_passes_a_large_power_of_two(void **state) {
    struct rig *rig = *state;
    for (size_t i = 0; i < SR_COUNT_OF(builds); i++) {
        expect_exact(rig, builds[i], "threads times=1025\n", 1026);
        expect_exact(rig, builds[i], "threads times=257 interpreters=new\n", 258);
        expect_exact(rig, builds[i], "threads times=300 then=exit interpreters=new\n", 1);
        expect_exact(rig, builds[i], "call a\ngreenlets times=1025 depth=1\n", 1026);
        expect_exact(rig, builds[i], "call a\nsample repeats=256\n", 258);
        expect_exact(rig, builds[i], "call a times=4097 code=new\n", 1);
        assert_int_equal(rig->outcome->deepest, 4097);
        assert_true(rig->timeline.object_counts[SR_KIND_CODE] >= 4097);
    }
}

static void past_its_limit_the_core_says_that_threads_are_missing(void **state) {
    struct rig *rig = *state;
    expect_exact(rig, "3.13", "threads times=4099\n", 4096);
    assert_int_equal(rig->outcome->verdicts[SR_DECLINED], 4);
}

static void a_task_is_found_on_a_thread_past_that_limit(void **state) {
    expect_exact(*state, "3.13", "run 1\nthreads times=4099\n", 4096 + 1);
    expect_exact(*state, "3.14", "run 1\nthreads times=4099\n", 4096 + 1);
}

static void ids_vary_and_come_again(void **state) {
    struct rig *rig = *state;
    expect_exact(rig, "3.12",
                 "process first-tid=4194303 pthreads=reused\nthread 2\nexit\nthread 3\n", 2);
    const struct sr_strand *strands = rig->timeline.truth.strands.items;
    assert_int_equal(strands[0].id, 4194303);
    assert_int_equal(strands[1].id, 300);
    assert_int_equal(strands[1].alias, strands[2].alias);
    rig_load(rig, "3.12", "thread 2\nexit\nthread 3\n");
    assert_int_not_equal(strands[1].alias, strands[2].alias);
}

static void addresses_vary_and_share_their_low_bits(void **state) {
    struct rig *rig = *state;
    expect_exact(rig, "3.13", "process addresses=low\ncall a\narena\ncall c\n", 1);
    uint64_t first = find_object(rig, SR_KIND_CODE, 1)->address;
    uint64_t second = find_object(rig, SR_KIND_CODE, 0)->address;
    assert_true(first < UINT32_MAX && second > UINT32_MAX);
    assert_int_equal((uint32_t)first, (uint32_t)second);
}

static void counters_move(void **state) {
    struct rig *rig = *state;
    rig_load(rig, "3.14t", "thread 2\nexit\nchurn times=65535\ncall a\n");
    uint64_t interpreter = find_object(rig, SR_KIND_INTERPRETER, 0)->address;
    assert_int_equal(value_at_end(rig, interpreter, SR_INTERPRETER_TLBC_GENERATION), 3);
    assert_int_equal(value_at_end(rig, interpreter, SR_INTERPRETER_CODE_GENERATION), 65535);
    assert_int_equal(value_at_end(rig, find_object(rig, SR_KIND_CODE, 0)->address, SR_CODE_VERSION),
                     65536);
}

/* The core's decoder shares nothing with the model's encoder. */
static void variants_have_every_form_of_line_table_entry(void **state) {
    struct rig *rig = *state;
    struct sr_text steps = {0};
    struct sr_memory *memory = sr_memory_new();
    unsigned forms = 0;
    for (unsigned variant = 1; variant <= 28; variant++) {
        sr_text_clear(&steps);
        sr_text_printf(&steps, "code a variant=%u extra-lines=9\ncode p variant=%u\n", variant,
                       variant);
        sr_text_printf(&steps, "run 1\nawait p\nsuspend\n");
        for (unsigned line = 1; line < 12; line++)
            sr_text_printf(&steps, "call a\nstep lines=%u\n", line);
        expect_exact(rig, builds[variant % SR_COUNT_OF(builds)], steps.bytes, 2);
        sr_memory_restart(memory, &rig->timeline, SR_FOREVER);
        const struct sr_object *table = find_object(rig, SR_KIND_LINETABLE, 2);
        for (uint32_t i = (uint32_t)rig->timeline.layout.at[SR_LINETABLE_DATA]; i < table->size;
             i++) {
            uint64_t byte = sr_memory_number(memory, table->address + i, 1);
            forms |= byte >= 0x80 ? 1U << (byte >> 3 & 15) : 0;
        }
    }
    assert_int_equal(forms, 0xffff);
    sr_memory_free(memory);
    sr_text_release(&steps);
}

static void text_may_hold_any_character(void **state) {
    struct rig *rig = *state;
    expect_exact(rig, "3.13", "code a character=0x10ffff padding=300\ncall a\n", 1);
    expect_exact(rig, "3.13", "code a character=0xdc80\ncall a\n", 1);
    const struct sr_answer *answer = &rig->outcome->answer;
    assert_true(sr_slice_is(sr_answer_slice(answer, answer->frames[0].file), "\ufffd/app.py"));
    uint64_t file = value_at_end(rig, find_object(rig, SR_KIND_CODE, 0)->address, SR_CODE_FILENAME);
    struct sr_memory *memory = sr_memory_new();
    sr_memory_restart(memory, &rig->timeline, SR_FOREVER);
    assert_int_equal(
        sr_memory_number(memory, file + rig->timeline.layout.at[SR_STRING_COMPACT_DATA], 2),
        0xdc80);
    sr_memory_free(memory);
}

static void a_whole_loop_has_asyncios_frames(void **state) {
    static const char *const names[] = {"p", "Handle._run", "BaseEventLoop._run_once",
                                        "BaseEventLoop.run_forever"};
    struct rig *rig = *state;
    const struct sr_answer *answer = &rig->outcome->answer;
    expect_exact(rig, "3.13", "loop asyncio frames=all\nrun 1\n", 2);
    size_t seen = 0;
    for (uint32_t i = 0; i < answer->stacks[0].frame_count; i++)
        if (!answer->frames[i].native)
            assert_true(
                sr_slice_is(sr_answer_slice(answer, answer->frames[i].name), names[seen++]));
    assert_int_equal(seen, SR_COUNT_OF(names));
    expect_exact(rig, "3.13", "loop asyncio frames=all\nrun 1\nsuspend\nreturn\n", 2);
    assert_int_equal(answer->stacks[0].frame_count, 0);
}

static void a_known_hang_ends_soon(void **state) {
    struct rig *rig = *state;
    struct sr_slice unknown;
    assert_true(sr_bugs_parse("thread-list-cycle", &sr_bugs_on, &unknown));
    rig_load(rig, "3.13", "call a\npoke thread.next base=thread\n");
    for (int known = 0; known < 2; known++) {
        rig->options.known_to_hang = known;
        assert_true(rig_run(rig));
        assert_int_equal(rig->outcome->findings[0].judgement.verdict, SR_HANG);
        assert_int_equal(rig->outcome->accesses < sr_access_budget(&rig->timeline) / 10, known);
    }
    sr_bugs_on = 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_count_passes_a_large_power_of_two),
        RIG_TEST(past_its_limit_the_core_says_that_threads_are_missing),
        RIG_TEST(a_task_is_found_on_a_thread_past_that_limit),
        RIG_TEST(ids_vary_and_come_again),
        RIG_TEST(addresses_vary_and_share_their_low_bits),
        RIG_TEST(counters_move),
        RIG_TEST(a_known_hang_ends_soon),
        RIG_TEST(variants_have_every_form_of_line_table_entry),
        RIG_TEST(text_may_hold_any_character),
        RIG_TEST(a_whole_loop_has_asyncios_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
