/* The reader of .profiler files. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/file.h"
#include "damage.h"
#include "unwinders/profilers/profiler.h"
#include "unwinders/profilers/template.h"

static int read_frozen_file(void **state) {
    struct sr_text content = {0};
    struct sr_error error;
    bool read = sr_file_read(HERE "/../stability/version1/every-setting.profiler", 1 << 20,
                             &content, &error);
    *state = content.bytes;
    return read ? 0 : -1;
}

static int free_frozen_file(void **state) {
    free(*state);
    return 0;
}

static void assert_is_frozen_example(const char *text) {
    struct sr_template template;
    struct sr_error error = {0};
    if (!sr_template_parse(sr_slice_of(text), "f", &template, &error))
        fail_msg("%s", error.text);
    assert_string_equal(template.name, "example");
    assert_string_equal(template.builds, "3.13 3.14t");
    assert_string_equal(template.install, "install it with 'make install'");
    assert_string_equal(template.needs.items[0], "helper");
    assert_int_equal(template.version_command.count, 2);
    assert_string_equal(template.environment.items[1], "B=two words");
    assert_int_equal(template.pace, SR_PACE_SLEEP);
    assert_int_equal(template.attach_evidence, SR_ATTACHED_AT_TASK_LIST);
    assert_int_equal(template.format, SR_OUTPUT_AUSTIN);
    assert_int_equal(template.dialect.omits, SR_OMITS_NATIVE | SR_OMITS_LINES |
                                                 SR_OMITS_QUALIFIERS | SR_OMITS_IDLE_THREADS |
                                                 SR_OMITS_SUBINTERPRETERS);
    assert_int_equal(template.dialect.max_frames, 64);
    assert_int_equal(template.dialect.max_string, 256);
    assert_int_equal(template.promises[1].advances, 2);
    assert_int_equal(template.promises[0].verdicts,
                     SR_VERDICT_BIT(SR_TORN) | SR_VERDICT_BIT(SR_STALE));

    /* A value is never searched for further placeholders. */
    const struct sr_placeholder placeholders[] = {{"{folder}", "/{pid}"}, {"{pid}", "7"}};
    struct sr_words filled = {0};
    sr_words_fill(&template.command, placeholders, SR_COUNT_OF(placeholders), &filled);
    assert_int_equal(filled.count, 4);
    assert_string_equal(filled.items[0], "/{pid}/my profiler");
    assert_string_equal(filled.items[1], "--pid=7");
    assert_string_equal(filled.items[2], "");
    assert_string_equal(filled.items[3], "say \"hi\"");
    sr_words_release(&filled);
    sr_template_release(&template);
}

static void reads_version_1(void **state) {
    assert_is_frozen_example(*state);
}

static void reads_a_file_as_windows_saves_it(void **state) {
    struct sr_text text = {0};
    sr_text_printf(&text, "\xef\xbb\xbf\r\n");
    struct sr_lines lines = sr_lines_of(sr_slice_of(*state));
    for (struct sr_slice line; sr_lines_next(&lines, &line);)
        sr_text_printf(&text, "\t%c%.*s \r\n\r\n", line.bytes[0] == '#' ? '#' : line.bytes[0] - 32,
                       (int)line.length - 1, line.bytes + 1);
    assert_is_frozen_example(text.bytes);
    sr_text_release(&text);
}

static void names_the_line_and_the_cause(void **state) {
    (void)state;
    static const char *const wrong[][2] = {
        {"", "f:1: not a profiler file: expected 'stackrace profiler 1'"},
        {"stackrace profiler 2", "f:1: this release reads profiler format 1 only"},
        {"stackrace profiler 1\nname x", "f:2: there is no 'command' line"},
        {"stackrace profiler 1\n\ncommand x", "f:3: the command must say {pid}"},
        {"stackrace profiler 1\ncommand 'x {pid}", "f:2: a ' is not closed"},
        {"stackrace profiler 1\nomits names", "f:2: unknown word 'names': choose from native"},
        {"stackrace profiler 1\nmax-frames -1", "f:2: '-1' should be a number"},
        {"stackrace profiler 1\nenvironment A", "f:2: 'A' should be NAME=VALUE"},
        {"stackrace profiler 1\ncolour red", "f:2: unknown setting 'colour'"},
        {"stackrace profiler 1\nlike perf", "f:2: there is no built-in profiler 'perf'"},
        {"stackrace profiler 1\nname x\nlike austin", "f:3: 'like' must be the first"},
        {"stackrace profiler 1\nname", "f:2: 'name' needs a value"},
    };
    for (size_t i = 0; i < SR_COUNT_OF(wrong); i++) {
        struct sr_template template;
        struct sr_error error = {0};
        assert_false(sr_template_parse(sr_slice_of(wrong[i][0]), "f", &template, &error));
        error.text[strlen(wrong[i][1])] = '\0';
        assert_string_equal(error.text, wrong[i][1]);
        sr_template_release(&template);
    }
}

static void a_damaged_file_is_usable_or_refused(void **state) {
    struct sr_random random = {4};
    unsigned accepted = 0;
    for (int round = 0; round < 10000; round++) {
        struct sr_slice text = damage(*state, &random);
        struct sr_template template;
        struct sr_error error = {0};
        if (sr_template_parse(text, "f", &template, &error)) {
            accepted++;
            assert_non_null(template.name);
            assert_true(sr_words_mention(&template.command, "{pid}"));
        } else {
            assert_memory_equal(error.text, "f:", 2);
        }
        sr_template_release(&template);
        free((void *)text.bytes);
    }
    assert_in_range(accepted, 500, 9500);
}

static void every_built_in_file_parses(void **state) {
    (void)state;
    struct sr_text names = {0};
    sr_profiler_list(&names);
    assert_non_null(strstr(names.bytes, " austin py-spy-locals py-spy-record py-spy pystack "));
    struct sr_slice rest = sr_text_slice(&names);
    for (struct sr_slice name; (name = sr_slice_word(&rest)).length > 0;) {
        struct sr_template template;
        assert_true(sr_template_find_builtin(name, &template));
        assert_true(sr_slice_is(name, template.name));
        assert_true(sr_words_mention(&template.command, "{program}"));
        sr_template_release(&template);
    }
    sr_text_release(&names);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_version_1),
        cmocka_unit_test(reads_a_file_as_windows_saves_it),
        cmocka_unit_test(names_the_line_and_the_cause),
        cmocka_unit_test(a_damaged_file_is_usable_or_refused),
        cmocka_unit_test(every_built_in_file_parses),
    };
    return cmocka_run_group_tests(tests, read_frozen_file, free_frozen_file);
}
