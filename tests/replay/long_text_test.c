/* Two names or paths that differ are never shown alike. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "report/target_view.h"

enum { LONGEST = 120, LONGEST_SHOWN = 70 };

/* Each must show its marker, which is a part that the other lacks. */
static void assert_told_apart(struct sr_slice a, struct sr_slice b, const char *a_marker,
                              const char *b_marker) {
    struct sr_text first = {0}, second = {0};
    sr_say_text_beside(&first, a, b);
    sr_say_text_beside(&second, b, a);
    assert_string_not_equal(first.bytes, second.bytes);
    assert_non_null(strstr(first.bytes, a_marker));
    assert_non_null(strstr(second.bytes, b_marker));
    assert_in_range(SR_MAX(first.length, second.length), 0, LONGEST_SHOWN);
    sr_text_release(&first);
    sr_text_release(&second);
}

static void any_one_character_shows(void **state) {
    (void)state;
    char a[LONGEST], b[LONGEST];
    for (size_t length = 2; length <= LONGEST; length++) {
        for (size_t at = 0; at + 2 <= length; at++) {
            memset(a, 'f', length);
            memset(b, 'f', length);
            a[at] = b[at] = '\xc3';
            a[at + 1] = '\xa9';
            b[at + 1] = '\xa8';
            assert_told_apart((struct sr_slice){a, length}, (struct sr_slice){b, length}, "é", "è");
        }
    }
}

static void a_cut_shows(void **state) {
    (void)state;
    char name[1500];
    memset(name, 'f', sizeof name);
    struct sr_slice whole = {name, sizeof name};
    assert_told_apart(whole, (struct sr_slice){name, 1024}, "[1500 bytes]", "f [1024 bytes]");
    for (size_t length = 0; length < LONGEST; length++)
        assert_told_apart(whole, (struct sr_slice){name, length}, "...", "");
}

static void an_escape_is_told_from_the_byte(void **state) {
    (void)state;
    assert_told_apart(sr_slice_of("a\x01"), sr_slice_of("a\\x01"), "[2 bytes]", "[5 bytes]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_one_character_shows),
        cmocka_unit_test(a_cut_shows),
        cmocka_unit_test(an_escape_is_told_from_the_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
