/* Layout files, and their correction by a target's offset table. */
#include "rig.h"

#include <string.h>

#include "base/file.h"
#include "base/random.h"
#include "layout/catalog.h"

static void read_layout_file(const char *name, struct sr_text *text) {
    struct sr_text path = {0};
    struct sr_error error;
    sr_text_printf(&path, "%s/layouts/%s.layout", SOURCE_DIR, name);
    assert_true(sr_file_read(path.bytes, SR_LAYOUT_FILE_LIMIT, text, &error));
    sr_text_release(&path);
}

static void every_committed_layout_parses_and_is_built_in(void **state) {
    (void)state;
    struct sr_text text = {0};
    for (size_t i = 0; i < sr_layout_builtin_count(); i++) {
        struct sr_build_name name = sr_layout_builtin_name(sr_layout_builtin(i));
        struct sr_layout layout;
        struct sr_error error;
        read_layout_file(name.text, &text);
        if (!sr_layout_parse(sr_text_slice(&text), name.text, &layout, &error))
            fail_msg("%s", error.text);
        assert_ptr_equal(sr_layout_named(sr_slice_of(name.text)), sr_layout_builtin(i));
        assert_true(sr_traits_are_known(layout.version, layout.free_threaded));
        assert_memory_equal(layout.at, sr_layout_builtin(i)->at, sizeof layout.at);
    }
    sr_text_release(&text);
}

static void each_release_gets_its_own_layout(void **state) {
    (void)state;
    static const struct {
        uint32_t version;
        bool free_threaded;
        const char *name;
    } releases[] = {
        {0x030e00c2, false, "3.14.0"}, {0x030e00f0, false, "3.14.0"},
        {0x030e01f0, false, "3.14.2"}, {0x030e05f0, false, "3.14"},
        {0x030e63f0, false, "3.14"},   {0x030d09f0, false, "3.13.11"},
        {0x030d0df0, false, "3.13"},   {0x030e00f0, true, "3.14.0t"},
        {0x030b00f0, false, "3.11"},
    };
    for (size_t i = 0; i < SR_COUNT_OF(releases); i++)
        assert_string_equal(sr_layout_builtin_name(
                                sr_layout_nearest(releases[i].version, releases[i].free_threaded))
                                .text,
                            releases[i].name);
    assert_null(sr_layout_nearest(0x030a00f0, false));
}

/* Only the last newline may be missing. Before the last lines, a field is missing anyway. */
static void a_cut_file_is_refused(void **state) {
    (void)state;
    struct sr_text text = {0};
    for (size_t i = 0; i < sr_layout_builtin_count(); i++) {
        read_layout_file(sr_layout_builtin_name(sr_layout_builtin(i)).text, &text);
        for (size_t length = i == 0 ? 0 : text.length - 100; length <= text.length; length++) {
            struct sr_layout layout;
            struct sr_error error;
            assert_int_equal(
                sr_layout_parse((struct sr_slice){text.bytes, length}, "cut", &layout, &error),
                length >= text.length - 1);
        }
    }
    sr_text_release(&text);
}

static bool parse_with(const char *from, const char *to, struct sr_layout *layout,
                       struct sr_error *error) {
    struct sr_text text = {0};
    struct sr_text edited = {0};
    read_layout_file("3.13", &text);
    const char *rest = text.bytes;
    for (const char *found; (found = strstr(rest, from)) != NULL; rest = found + strlen(from))
        sr_text_printf(&edited, "%.*s%s", (int)(found - rest), rest, to);
    sr_text_printf(&edited, "%s", rest);
    bool parsed = sr_layout_parse(sr_text_slice(&edited), "my.layout", layout, error);
    sr_text_release(&text);
    sr_text_release(&edited);
    return parsed;
}

static void ordinary_variants_mean_the_same(void **state) {
    (void)state;
    static const char *const variants[][2] = {{"\n", "\r\n"},
                                              {"\n", "\r"},
                                              {"\n", " \n\n"},
                                              {" ", "\t"},
                                              {" ", "\xc2\xa0"},
                                              {"frame.", "FRAME."},
                                              {"stackrace layout", "\xef\xbb\xbfStackrace Layout"}};
    for (size_t i = 0; i < SR_COUNT_OF(variants); i++) {
        struct sr_layout layout;
        struct sr_error error;
        assert_true(parse_with(variants[i][0], variants[i][1], &layout, &error));
        assert_memory_equal(layout.at, sr_layout_named(sr_slice_of("3.13"))->at, sizeof layout.at);
    }
}

static void an_error_names_the_line_and_the_cause(void **state) {
    (void)state;
    static const char *const faults[][3] = {
        {"layout 1", "layout 2", "my.layout:1: this release reads layout format 1 only"},
        {"frame.size", "frame.girth", "my.layout:5: unknown field 'frame.girth'"},
        {"frame.executable 0", "frame.executable x", "my.layout:6: expected a number"},
        {"frame.executable 0", "frame.executable 80",
         "my.layout:6: field 'frame.executable' does not fit Python 3.13"},
        {"frame.executable 0", "frame.size 80", "my.layout:6: repeated field 'frame.size'"},
        {"frame.previous 8", "frame.previous 9",
         "my.layout:8: field 'frame.previous' is not aligned"},
        {"frame.previous 8", "frame.previous 0", "overlaps another field"},
        {"weakref.target 16", "weakref.target 8", "lies in the object's header"},
        {"8 debug 232", "8 debug 240", "has a wrong debug slot"},
        {"8 debug 232", "8 debug 23", "has a wrong debug slot"},
        {"chunk.top", "#", "field 'chunk.top' is missing"},
    };
    for (size_t i = 0; i < SR_COUNT_OF(faults); i++) {
        struct sr_layout layout;
        struct sr_error error;
        assert_false(parse_with(faults[i][0], faults[i][1], &layout, &error));
        if (strstr(error.text, faults[i][2]) == NULL)
            fail_msg("%s", error.text);
    }
}

/* Whatever the parser accepts must be safe for the model and the core, though it may be nonsense.
 */
static void damaged_layouts_are_refused_or_safe(void **state) {
    struct rig *rig = *state;
    struct sr_random random = {1};
    struct sr_text text = {0};
    size_t accepted = 0;
    rig_load(rig, "3.15",
             "call a\ncall b via=constructor\nresume w\nthread 2 interpreter=1\nrun 1\nawait "
             "q\nraise\nsuspend\n");
    for (unsigned i = 0; i < 3000; i++) {
        struct sr_layout layout;
        struct sr_error error;
        read_layout_file(sr_layout_series(sr_layout_main(i % sr_layout_main_count())).text, &text);
        for (unsigned changes = 0; changes < 1 + i % 2;) {
            char *byte = &text.bytes[sr_random_below(&random, text.length)];
            if (i % 8 != 0 && (*byte < '0' || *byte > '9'))
                continue;
            *byte =
                (char)(i % 8 == 0 ? sr_random_next(&random) : '0' + sr_random_below(&random, 10));
            changes++;
        }
        /* A target's own table and a recording's layout need pass only sr_layout_check. */
        if (!sr_layout_parse(sr_text_slice(&text), "damaged", &layout, &error) &&
            strstr(error.text, "cut short or damaged") == NULL)
            continue;
        accepted++;
        rig->test_case.layout = &layout;
        rig_stage(rig);
        rig_run(rig);
        assert_int_equal(rig->outcome->verdicts[SR_HANG] + rig->outcome->verdicts[SR_BLOAT], 0);
    }
    assert_in_range(accepted, 300, 2900);
    sr_text_release(&text);
}

static const uint8_t *find_offset_table(const struct sr_timeline *timeline) {
    const struct sr_event *event = timeline->events.items;
    while (event->kind != SR_EVENT_STORE || event->address != timeline->runtime)
        event++;
    return sr_event_bytes(timeline, event);
}

static void the_target_corrects_a_layout_of_another_patch_release(void **state) {
    struct rig *rig = *state;
    rig_load(rig, "3.14.8", "");
    struct sr_layout layout = *sr_layout_named(sr_slice_of("3.14.0"));
    assert_int_equal(layout.at[SR_INTERPRETER_CODE_GENERATION], 7968);
    assert_true(sr_layout_correct(&layout, find_offset_table(&rig->timeline)));
    assert_int_equal(layout.at[SR_INTERPRETER_CODE_GENERATION], 7992);
    layout = *sr_layout_named(sr_slice_of("3.14t"));
    assert_false(sr_layout_correct(&layout, find_offset_table(&rig->timeline)));

    rig_load(rig, "3.14.0", "");
    layout = *sr_layout_named(sr_slice_of("3.14"));
    assert_true(sr_layout_correct(&layout, find_offset_table(&rig->timeline)));
    assert_false(sr_layout_has(&layout, SR_THREAD_CACHED_CHUNK));
    assert_int_equal(sr_layout_check(&layout), SR_NO_FIELD);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_committed_layout_parses_and_is_built_in),
        cmocka_unit_test(each_release_gets_its_own_layout),
        cmocka_unit_test(a_cut_file_is_refused),
        cmocka_unit_test(ordinary_variants_mean_the_same),
        cmocka_unit_test(an_error_names_the_line_and_the_cause),
        RIG_TEST(damaged_layouts_are_refused_or_safe),
        RIG_TEST(the_target_corrects_a_layout_of_another_patch_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
