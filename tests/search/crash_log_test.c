#include <string.h>

#include "base/file.h"
#include "profilers/damage.h"
#include "run/crash_log/crash_log.h"
#include "search/subjects.h"

static const struct sample {
    const char *file, *description;
    const char *second_place; /* of frames[1] */
    bool numbered;
} samples[] = {
    {"asan",
     "heap-buffer-overflow in prof::Walker::peek < prof::Walker::operator() < sample_thread < "
     "start_thread",
     "walker.cc:140", true},
    {"ubsan", "signed integer overflow in line_of < read_frame < main", "frames.c:77", true},
    {"tsan", "data race in cache_get < resolve < sample_loop", "walk.c:60", true},
    {"gdb-threads", "SEGV in Slot::load < walk < Sampler::tick", "walk.cc:203", true},
    {"gdb-core", "SEGV in copy_name < prof::Walker::next < tick", ":0", true},
    {"lldb", "BUS in Chunk::at < walk < tick", ":0", true},
    {"crash-tracker",
     "SEGV in Frame::read < unwind_frame < std::_Function_handler::_M_invoke < run_loop", ":0",
     true},
    {"recursion", "stack-overflow in follow_task < visit_waiter < follow_task < visit_waiter",
     "a.c:11", true},
    {"rust", "panic at table.rs:12 in spy::table::next_varint", ":0", true},
    {"rust-full", "panic at reader.rs:30 in sr_load", ":0", true},
    {"rust-panic", "panic at python_interpreters.rs:257", ":0", true},
    {"ubsan-line", "shift exponent at lines.c:41", ":0", true},
    {"gdb-handler", "crash in sr_load < sr_peek < sr_take < sr_frame_decode", ":0", true},
    {"crashtracker-json", "SEGV in sr_load < sr_peek < sr_take < sr_frame_decode", ":0", true},
    {"faulthandler", "SEGV in sr_load < sr_peek < sr_take < sr_frame_decode", ":0", true},
    {"kernel", "SEGV in unwinder.so+0x1042", ":0", true},
    {"names", "crash in Slot::load < walk < Sampler::tick", ":0", false},
};

static struct sr_text read_sample(const struct sample *sample) {
    struct sr_text path = {0}, log = {0};
    struct sr_error error;
    sr_text_printf(&path, HERE "/logs/%s.log", sample->file);
    assert_true(sr_file_read(path.bytes, SR_CRASH_LOG_LIMIT, &log, &error));
    sr_text_release(&path);
    return log;
}

static struct sr_crash parse(const char *log) {
    struct sr_crash crash;
    assert_true(sr_crash_log_parse(sr_slice_of(log), &crash));
    return crash;
}

static void expect(const struct sr_text *log, const struct sample *sample) {
    struct sr_crash crash = parse(log->bytes);
    struct sr_text text = {0};
    sr_crash_describe(&crash, &text);
    assert_string_equal(text.bytes, sample->description);
    sr_text_clear(&text);
    sr_text_printf(&text, "%s:%u", crash.frames[1].file, crash.frames[1].line);
    assert_string_equal(text.bytes, sample->second_place);
    sr_text_release(&text);
}

static void reads_each_log_however_it_was_pasted(void **state) {
    (void)state;
    static const struct {
        const char *before, *after;
        bool needs_numbers;
    } dressings[] = {
        {"", "\n", false},
        {"", "\r\n\r\n", false},
        {"\t\033[1;31m", "\033[0m \n", false},
        {"^[[32m", "^[[0m\n", false},
        {"2031-03-04T05:06:07.1234567Z ", "\n", true},
        {"test (3.14)\tRun tests\t2031-03-04T05:06:07Z 12: ", "\n", true},
        {"#14 3.217 ", "\n", true},
        {"Mar  4 05:06:07 host app[812]: ", "\n", true},
        {"[gw0] web_1  | ", "\r", true},
        {"> ", "\n", true},
    };
    for (const struct sample *sample = samples; sample < samples + SR_COUNT_OF(samples); sample++) {
        struct sr_text plain = read_sample(sample);
        for (size_t i = 0; i < SR_COUNT_OF(dressings); i++) {
            struct sr_text log = {0};
            struct sr_lines lines = sr_lines_of(sr_text_slice(&plain));
            sr_text_printf(&log, "%s", i % 2 == 1 ? "\xef\xbb\xbf" : "");
            for (struct sr_slice line; sr_lines_next(&lines, &line);)
                sr_text_printf(&log, "%s%.*s%s", dressings[i].before, (int)line.length, line.bytes,
                               dressings[i].after);
            if (sample->numbered || !dressings[i].needs_numbers)
                expect(&log, sample);
            sr_text_release(&log);
        }
        sr_text_release(&plain);
    }
}

static void finds_no_stack_in_prose(void **state) {
    (void)state;
    static const char *const texts[] = {"", "\n\n", "It crashed again.\nSee the report\n",
                                        "Segmentation fault (core dumped)\n",
                                        "#2\tINITED cov: 3\n#9\tNEW cov: 4\n"};
    struct sr_crash crash;
    for (size_t i = 0; i < SR_COUNT_OF(texts); i++)
        assert_false(sr_crash_log_parse(sr_slice_of(texts[i]), &crash));
}

static enum sr_likeness liken(const char *reported) {
    struct sr_crash found = parse("ERROR: AddressSanitizer: SEGV on unknown address\n"
                                  "#0 0x1 in peek a.h:3\n#1 0x1 in load a.c:10\n"
                                  "#2 0x2 in walk a.c:20\n#3 0x3 in tick a.c:30\n"
                                  "#4 0x4 in call_adapter runner.c:1\n");
    struct sr_crash crash = parse(reported);
    return sr_crash_compare(&crash, &found);
}

static void grades_how_alike_two_crashes_are(void **state) {
    (void)state;
    assert_int_equal(
        liken("#0 peek a.h:3\n#1 load a.c:10\n#2 walk a.c:20\n#3 tick a.c:30\n#4 main"),
        SR_SAME_LINES);
    assert_int_equal(liken("#0 0x1 load\n#1 0x2 walk\n#2 0x3 tick"), SR_SAME_LINES);
    assert_int_equal(liken("#0 peek a.h:3\n#1 load a.c:11\n#2 walk a.c:21"), SR_SAME_KIND);
    assert_int_equal(liken("SIGBUS\n#0 peek a.h:3\n#1 load a.c:10"), SR_SAME_FRAMES);
    assert_int_equal(liken("#0 load a.c:10\n#1 walk a.c:20\n#2 tick a.c:30"), SR_UNLIKE);
    assert_int_equal(liken("#0 peek\n#1 store\n#2 walk"), SR_UNLIKE);
}

static void a_profilers_own_copy_function_may_be_missing(void **state) {
    (void)state;
    struct sr_crash reported = parse("#0 memcpy\n#1 copy_remote\n#2 read_text\n#3 walk\n#4 tick");
    struct sr_crash in_copy = parse("#0 memcpy\n#1 sr_read\n#2 read_text\n#3 walk\n#4 tick");
    struct sr_crash after_copy = parse("#0 read_text\n#1 walk\n#2 tick");
    struct sr_crash other_copy = parse("#0 sr_read\n#1 read_code\n#2 walk\n#3 tick");
    assert_int_equal(sr_crash_compare(&reported, &in_copy), SR_SAME_FRAMES);
    assert_int_equal(sr_crash_compare(&reported, &after_copy), SR_UNLIKE);
    assert_int_equal(sr_crash_compare(&reported, &other_copy), SR_UNLIKE);
}

static void a_runtimes_own_frames_are_not_the_crash(void **state) {
    (void)state;
    struct sr_crash crash = parse("#0 handleTypeMismatchImpl\n"
                                  "#1 __ubsan_handle_type_mismatch_v1_abort\n#2 walk\n#3 tick");
    assert_string_equal(crash.frames[0].function, "walk");
    crash = parse("#0 _$LT$core..ops..Range$u20$as$u20$core..Index$GT$::index::h0123456789abcdef\n"
                  "#1 spy::text::_$u7b$$u7b$closure$u7d$$u7d$::h0123456789abcdef\n#2 spy::walk");
    assert_string_equal(crash.frames[0].function, "spy::text");
    crash = parse("stack backtrace:\n 0: <usize as core::slice::SliceIndex<[T]>>::index\n"
                  " 1: <spy::v3::Code as spy::CodeObject>::line\n 2: spy::walk");
    assert_string_equal(crash.frames[0].function, "spy::v3::Code::line");
}

static void the_causes_of_a_rust_error_are_no_frames(void **state) {
    (void)state;
    static const char log[] = "Error: Failed to get stack traces\n\nCaused by:\n"
                              "    0: Failed to read a frame\n    1: Bad address (os error 14)\n";
    struct sr_crash crash;
    assert_false(sr_crash_log_parse(sr_slice_of(log), &crash));
}

static void a_panic_is_still_what_the_first_release_stored(void **state) {
    (void)state;
    struct sr_identity panic = sr_identity_of(SR_CRASH, "panic at a.rs:3 in a::f");
    static const char *const stored[] = {
        "panic",           "panic in a::f < a::g",    "ABRT in a::f < a::g",
        "ABRT in a::fill", "panic at a.rs:4 in a::f", "SEGV in a::f"};
    for (size_t i = 0; i < SR_COUNT_OF(stored); i++) {
        struct sr_identity old = sr_identity_of(SR_CRASH, stored[i]);
        assert_int_equal(sr_identity_is_stored_as(&panic, &old), i < 3);
    }
}

static void survives_damaged_logs(void **state) {
    (void)state;
    struct sr_random random = {1};
    size_t parsed = 0;
    for (const struct sample *sample = samples; sample < samples + SR_COUNT_OF(samples); sample++) {
        struct sr_text valid = read_sample(sample);
        for (int i = 0; i < 1000; i++) {
            struct sr_crash crash;
            struct sr_slice log = damage(valid.bytes, &random);
            parsed += sr_crash_log_parse(log, &crash);
            assert_in_range(crash.frame_count, 0, SR_CRASH_FRAMES);
            for (size_t j = 0; j < crash.frame_count; j++)
                assert_in_range(strlen(crash.frames[j].function), 1,
                                sizeof crash.frames[j].function - 1);
            if (crash.frame_count > 0)
                assert_int_equal(sr_crash_compare(&crash, &crash), SR_SAME_LINES);
            free((void *)log.bytes);
        }
        sr_text_release(&valid);
    }
    assert_true(parsed > 5000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_log_however_it_was_pasted),
        cmocka_unit_test(finds_no_stack_in_prose),
        cmocka_unit_test(grades_how_alike_two_crashes_are),
        cmocka_unit_test(a_profilers_own_copy_function_may_be_missing),
        cmocka_unit_test(a_runtimes_own_frames_are_not_the_crash),
        cmocka_unit_test(the_causes_of_a_rust_error_are_no_frames),
        cmocka_unit_test(a_panic_is_still_what_the_first_release_stored),
        cmocka_unit_test(survives_damaged_logs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
