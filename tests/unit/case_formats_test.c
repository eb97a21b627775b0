/* `.case` text and fuzzer inputs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/random.h"
#include "engine/case/bytes.h"
#include "engine/case/text.h"

#define HEAD "stackrace case 1\npython 3.14\n"

/* Never edit these two: they stand for the files that users have stored. */
static const char frozen_text[] = "stackrace case 1\n"
                                  "python 3.14.0\n"
                                  "code w text=ucs2 padding=300\n"
                                  "call b via=c times=200\n"
                                  "sample\n"
                                  "yield\n"
                                  "advance read=2 of=chunk byte=64\n"
                                  "poke frame.previous base=old add=-8\n"
                                  "smash string value=0x400000000000 bytes=8\n";
static const char frozen_bytes[] = "\x00\x08"
                                   "\x09\x07\x08\x02\xac\x02"
                                   "\x00\x07\x01\x02\xc7\x01"
                                   "\x02\x00"
                                   "\x0d\x00"
                                   "\x03\x0b\x01\x05\x40"
                                   "\x13\x15\x02\x01\x0f"
                                   "\x14\x19\x08\x80\x80\x80\x80\x80\x80\x20\x07";

static void assert_same_case(const struct sr_case *a, const struct sr_case *b) {
    assert_ptr_equal(a->layout, b->layout);
    assert_int_equal(a->steps.count, b->steps.count);
    for (size_t i = 0; i < a->steps.count; i++) {
        assert_int_equal(a->steps.items[i].op, b->steps.items[i].op);
        assert_memory_equal(a->steps.items[i].operands, b->steps.items[i].operands,
                            sizeof a->steps.items[i].operands);
    }
}

static struct sr_case parse(const char *text, struct sr_case_origin *origin) {
    struct sr_case test_case = {0};
    struct sr_error error;
    if (!sr_case_parse(sr_slice_of(text), "t.case", &test_case, origin, &error))
        fail_msg("%s", error.text);
    return test_case;
}

static void frozen_files_keep_their_meaning(void **state) {
    (void)state;
    struct sr_case parsed = parse(frozen_text, NULL);
    struct sr_case decoded = {0};
    struct sr_text text = {0};
    sr_case_decode(&decoded, (struct sr_slice){frozen_bytes, sizeof frozen_bytes - 1}, NULL);
    assert_same_case(&parsed, &decoded);
    assert_int_equal(parsed.steps.items[1].operands[SR_CALL_TIMES], 200);
    assert_int_equal(parsed.steps.items[1].line, 4);
    sr_case_write(&text, &decoded, NULL, NULL);
    assert_string_equal(text.bytes, frozen_text);
    sr_case_encode(&text, &parsed, &sr_targets[SR_TARGET_ANY], SIZE_MAX);
    assert_int_equal(text.length, sizeof frozen_bytes - 1);
    assert_memory_equal(text.bytes, frozen_bytes, text.length);
    sr_text_release(&text);
    sr_case_release(&parsed);
    sr_case_release(&decoded);
}

static void pasted_text_reads_like_clean_text(void **state) {
    (void)state;
    struct sr_case clean = parse(HEAD "call a via=c\nsample\n", NULL);
    struct sr_case pasted = parse("\xef\xbb\xbf\r\n# a note\r\n  StackRace\tCASE 1\r\n\r\n"
                                  "Python 3.14 # why\r\n\tCALL\xc2\xa0"
                                  "A  Via = C \r\nsample",
                                  NULL);
    assert_same_case(&clean, &pasted);
    sr_case_release(&clean);
    sr_case_release(&pasted);
}

static void errors_name_the_line_and_the_cause(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"", "t.case:1: not a case"},
        {"stackrace case 2\n", "t.case:1: this release reads case format 1 only"},
        {"stackrace case 1\n", "t.case:1: expected 'python BUILD'"},
        {"stackrace case 1\ncall a\n", "t.case:2: expected 'python BUILD'"},
        {"stackrace case 1\npython 3.9\n", "t.case:2: unknown Python build '3.9': expected 3.11, "},
        {"stackrace case 1\npython \"a\\x00\"\n", "t.case:2: a path cannot hold a zero byte"},
        {"stackrace case 1\nrecording r\ncall a\n", "t.case:3: a case on a recording has only"},
        {HEAD "\njump\n", "t.case:4: unknown step 'jump': expected call, return, "},
        {HEAD "call\n", "t.case:3: 'call' must be followed by its function"},
        {HEAD "call via=c\n", "t.case:3: 'call' must be followed by its function"},
        {HEAD "call w\n", "t.case:3: unknown function 'w': expected a, b, c, d, e, f, g, h"},
        {HEAD "call a how=c\n", "t.case:3: unknown operand 'how': expected via=, times="},
        {HEAD "call a times=0\n", "t.case:3: times must be a number from 1 to 20000, not '0'"},
        {HEAD "call a times=-1\n", "t.case:3: times must be a number"},
        {HEAD "call a times\n", "t.case:3: times must be a number"},
        {HEAD "call a times=1 times=2\n", "t.case:3: times is given twice"},
        {HEAD "poke tlbc.x\n", "t.case:3: unknown field 'tlbc.x': expected tlbc.size, "},
        {HEAD "poke x\n", "t.case:3: unknown field 'x': expected a name such as frame.size"},
    };
    struct sr_case test_case = {0};
    struct sr_case_origin origin = {0};
    struct sr_error error;
    for (size_t i = 0; i < SR_COUNT_OF(rows); i++) {
        assert_false(sr_case_parse(sr_slice_of(rows[i][0]), "t.case", &test_case, &origin, &error));
        if (strncmp(error.text, rows[i][1], strlen(rows[i][1])) != 0)
            fail_msg("'%s' does not start with '%s'", error.text, rows[i][1]);
    }
    sr_case_origin_release(&origin);
    sr_case_release(&test_case);
}

static void too_many_steps_are_refused(void **state) {
    (void)state;
    struct sr_text text = {0};
    struct sr_case test_case = {0};
    struct sr_error error;
    sr_text_printf(&text, HEAD);
    for (size_t i = 0; i <= SR_MAX_STEPS; i++)
        sr_text_append(&text, "return\n", 7);
    assert_false(sr_case_parse(sr_text_slice(&text), "t.case", &test_case, NULL, &error));
    assert_string_equal(error.text, "t.case:100003: a case has at most 100000 steps");
    sr_case_release(&test_case);
    sr_text_release(&text);
}

static void any_path_survives(void **state) {
    (void)state;
    static const char *const paths[] = {"my builds/é.layout", "3.14",   " a #b\n\"c\\x41\" ",
                                        "/top.layout",        "a\\x41", "\"q\""};
    for (size_t i = 0; i < 2 * SR_COUNT_OF(paths); i++) {
        const char *path = paths[i / 2];
        struct sr_case_origin origin = {.kind =
                                            i % 2 ? SR_ORIGIN_RECORDING : SR_ORIGIN_LAYOUT_FILE};
        struct sr_case_origin reread = {0};
        struct sr_text text = {0};
        sr_text_printf(&origin.path, "%s", path);
        sr_case_write(&text, &(struct sr_case){0}, &origin, "two\rcall a");
        struct sr_case test_case = parse(text.bytes, &reread);
        assert_null(test_case.layout);
        assert_int_equal(reread.kind, origin.kind);
        sr_case_origin_resolve(&reread, "in/t.case", &text);
        assert_string_equal(text.bytes + (path[0] == '/' ? 0 : strlen("in/")), path);
        sr_text_release(&text);
        sr_case_origin_release(&origin);
        sr_case_origin_release(&reread);
    }
}

static struct sr_slice fill_randomly(struct sr_random *random, char *bytes, size_t room) {
    size_t length = sr_random_below(random, room);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)sr_random_next(random);
    return (struct sr_slice){bytes, length};
}

static void any_bytes_survive_text_and_back(void **state) {
    (void)state;
    struct sr_random random = {1};
    struct sr_case first = {0};
    struct sr_text text = {0};
    for (size_t round = 0; round < 2000; round++) {
        char bytes[200];
        struct sr_slice input = fill_randomly(&random, bytes, sizeof bytes);
        const struct sr_fuzz_target *target = sr_target_of_input(input);
        sr_case_decode(&first, input, NULL);
        for (size_t i = 0; i < first.steps.count; i++)
            assert_true(sr_target_admits(target, &first.steps.items[i]));
        sr_text_clear(&text);
        sr_case_write(&text, &first, NULL, NULL);
        struct sr_case second = parse(text.bytes, NULL);
        assert_same_case(&first, &second);
        sr_case_encode(&text, &second, target, SIZE_MAX);
        assert_ptr_equal(sr_target_of_input(sr_text_slice(&text)), target);
        sr_case_decode(&second, sr_text_slice(&text), NULL);
        assert_same_case(&first, &second);
        sr_case_release(&second);
    }
    sr_case_release(&first);
    sr_text_release(&text);
}

/* An engine that mutates raw bytes stores inputs whose numbers wrap round. The digest is from the
 * first release's decoder. */
static void raw_bytes_mean_what_they_did(void **state) {
    (void)state;
    enum { FIRST_OPERANDS = 7 };
    struct sr_random random = {3};
    struct sr_case test_case = {0};
    uint64_t digest = 0;
    for (size_t round = 0; round < 2000; round++) {
        char bytes[200];
        sr_case_decode(&test_case, fill_randomly(&random, bytes, sizeof bytes), NULL);
        digest =
            sr_mix(digest + (test_case.layout->version >> 16) + test_case.layout->free_threaded);
        for (size_t i = 0; i < test_case.steps.count; i++)
            for (size_t j = 0; j < FIRST_OPERANDS; j++)
                digest = sr_mix(digest + test_case.steps.items[i].op +
                                test_case.steps.items[i].operands[j]);
    }
    assert_int_equal(digest, UINT64_C(0x555d9822e7fd83a7));
    sr_case_release(&test_case);
}

static void damaged_text_parses_or_names_a_line(void **state) {
    (void)state;
    static const char alphabet[] = " \t\r\n=#\"\\x-0919az.\0\xff";
    struct sr_random random = {2};
    struct sr_case test_case = {0};
    struct sr_case_origin origin = {0};
    for (size_t round = 0; round < 20000; round++) {
        size_t length = 1 + sr_random_below(&random, sizeof frozen_text - 1);
        char *text = memcpy(sr_alloc(length), frozen_text, length);
        for (uint64_t left = sr_random_below(&random, 4); left > 0; left--)
            text[sr_random_below(&random, length)] =
                alphabet[sr_random_below(&random, sizeof alphabet)];
        struct sr_error error;
        if (!sr_case_parse((struct sr_slice){text, length}, "t", &test_case, &origin, &error))
            assert_in_range(strtol(error.text + strlen("t:"), NULL, 10), 1, 12);
        free(text);
    }
    sr_case_origin_release(&origin);
    sr_case_release(&test_case);
}

static void zeros_are_the_simplest_choice(void **state) {
    (void)state;
    struct sr_case simplest = parse("stackrace case 1\npython 3.11\ncall a\n", NULL);
    struct sr_case decoded = {0};
    sr_case_decode(&decoded, (struct sr_slice){"\0\0\0", 3}, NULL);
    assert_same_case(&decoded, &simplest);
    sr_case_decode(&decoded, (struct sr_slice){NULL, 0}, NULL);
    assert_int_equal(decoded.steps.count, 0);
    sr_case_release(&simplest);
    sr_case_release(&decoded);
}

static void a_target_drops_what_it_does_not_admit(void **state) {
    (void)state;
    struct sr_slice input = {frozen_bytes, sizeof frozen_bytes - 1};
    struct sr_case test_case = {0};
    sr_case_decode(&test_case, input, sr_target_named("RACE"));
    assert_int_equal(SR_LAST(test_case.steps).op, SR_OP_ADVANCE);
    sr_case_decode(&test_case, input, sr_target_named("stack_chunk"));
    assert_int_equal(SR_LAST(test_case.steps).op, SR_OP_POKE);
    sr_case_decode(&test_case, input, sr_target_named("code"));
    assert_int_equal(test_case.steps.count, 5);
    assert_int_equal(SR_LAST(test_case.steps).op, SR_OP_SMASH);
    sr_case_release(&test_case);
}

static void a_limit_keeps_whole_steps(void **state) {
    (void)state;
    struct sr_case test_case = parse(frozen_text, NULL);
    struct sr_text input = {0};
    sr_case_encode(&input, &test_case, &sr_targets[SR_TARGET_ANY], 13);
    assert_int_equal(input.length, 8);
    sr_text_release(&input);
    sr_case_release(&test_case);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frozen_files_keep_their_meaning),
        cmocka_unit_test(pasted_text_reads_like_clean_text),
        cmocka_unit_test(errors_name_the_line_and_the_cause),
        cmocka_unit_test(too_many_steps_are_refused),
        cmocka_unit_test(any_path_survives),
        cmocka_unit_test(any_bytes_survive_text_and_back),
        cmocka_unit_test(raw_bytes_mean_what_they_did),
        cmocka_unit_test(damaged_text_parses_or_names_a_line),
        cmocka_unit_test(zeros_are_the_simplest_choice),
        cmocka_unit_test(a_target_drops_what_it_does_not_admit),
        cmocka_unit_test(a_limit_keeps_whole_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
