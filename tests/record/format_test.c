/* The recording file: round trips, the frozen file, and damage. */
#include "../unit/rig.h"

#include <string.h>
#include <zstd.h>

#include "base/random.h"
#include "cpython/record/format.h"

#define FROZEN_FILE FROZEN_FOLDER "/version1/threads.rec"

enum { HEADER = 30, MUTANTS = 3000 };

static const char program[] = "call a\nthread 2\ncall b via=c\nresume w\nyield\nreturn\nexit\n";

/* The model's timeline stands in for a real one, which is a megabyte. */
static void encode_program(struct rig *rig, struct sr_text *bytes) {
    struct sr_recorded_mapping mapping = {0x1000, 0x3000, 0x2000, 5, false, "/bin/pythön", 7, 9};
    char *arguments[] = {"python", "a b.py"};
    uint32_t tids[] = {1001, 1002};
    struct sr_error error;
    rig_load(rig, "3.15", program);
    struct sr_recording recording = {.timeline = rig->timeline,
                                     .executable = mapping.path,
                                     .directory = "/",
                                     .arguments = {arguments, 2, 2},
                                     .pid = 1001,
                                     .tids = {tids, 2, 2},
                                     .mappings = {&mapping, 1, 1},
                                     .instructions = 12345};
    assert_true(sr_recording_encode(&recording, bytes, &error));
}

/* Returns whether there was a finding. */
static bool sample(struct rig *rig, const struct sr_timeline *timeline, sr_instant step) {
    rig->schedule.cues.count = 0;
    for (sr_instant now = timeline->start; now < sr_timeline_end(timeline); now += step)
        *SR_PUSH(rig->schedule.cues) = (struct sr_cue){.action = SR_CUE_SAMPLE, .instant = now};
    return sr_runner_run(rig->runner, timeline, &rig->schedule, &rig->options, rig->outcome);
}

static void check_contents(struct rig *rig, const struct sr_recording *recording) {
    assert_string_equal(recording->arguments.items[1], "a b.py");
    assert_string_equal(recording->mappings.items[0].path, "/bin/pythön");
    assert_int_equal(recording->mappings.items[0].file_hash, 9);
    assert_int_equal(recording->tids.items[1], 1002);
    assert_int_equal(recording->instructions, 12345);
    assert_int_not_equal(sr_timeline_symbol(&recording->timeline, "PyCode_Type"), 0);
    assert_false(sample(rig, &recording->timeline, 1));
    assert_int_equal(rig->outcome->deepest, 2);
    assert_true(rig->outcome->verdicts[SR_EXACT] > 100);
}

static void a_recording_survives_a_round_trip(void **state) {
    struct sr_recording recording = {0};
    struct sr_text first = {0}, second = {0};
    struct sr_error error;
    encode_program(*state, &first);
    assert_true(sr_recording_decode(sr_text_slice(&first), "f", &recording, &error));
    check_contents(*state, &recording);
    assert_true(sr_recording_encode(&recording, &second, &error));
    assert_true(sr_slice_equal(sr_text_slice(&first), sr_text_slice(&second)));
    sr_recording_release(&recording);
    sr_text_release(&first);
    sr_text_release(&second);
}

static void the_frozen_files_still_load(void **state) {
    static const char *const paths[] = {FROZEN_FILE, FROZEN_FOLDER "/version2/threads.rec"};
    for (size_t i = 0; i < SR_COUNT_OF(paths); i++) {
        struct sr_recording recording = {0};
        struct sr_error error;
        if (!sr_recording_load(paths[i], &recording, &error))
            fail_msg("%s", error.text);
        check_contents(*state, &recording);
        sr_recording_release(&recording);
    }
}

static void expect_refusal(struct sr_slice bytes, const char *cause) {
    struct sr_recording recording = {0};
    struct sr_error error;
    assert_false(sr_recording_decode(bytes, "f.rec", &recording, &error));
    assert_int_equal(error.code, SR_EXIT_BAD_INPUT);
    assert_non_null(strstr(error.text, "f.rec: "));
    assert_non_null(strstr(error.text, cause));
}

static void a_damaged_file_is_refused(void **state) {
    struct sr_text bytes = {0};
    encode_program(*state, &bytes);
    for (size_t length = HEADER; length < bytes.length; length += 97)
        expect_refusal((struct sr_slice){bytes.bytes, length}, "cut short");
    expect_refusal(sr_slice_of("stackrace case 1\n"), "not a recording");
    bytes.bytes[bytes.length - 1] ^= 1;
    expect_refusal(sr_text_slice(&bytes), "checksum");
    bytes.bytes[HEADER - 2] = '3';
    expect_refusal(sr_text_slice(&bytes), "only versions 1 and 2");
    sr_text_release(&bytes);
}

static void a_series_with_no_traits_is_a_lack(void **state) {
    (void)state;
    struct sr_recording recording = {0};
    struct sr_text bytes = {0};
    struct sr_error error;
    assert_true(sr_recording_load(FROZEN_FILE, &recording, &error));
    recording.timeline.layout.version = 0x031400f0;
    assert_true(sr_recording_encode(&recording, &bytes, &error));
    assert_false(sr_recording_decode(sr_text_slice(&bytes), "f.rec", &recording, &error));
    assert_int_equal(error.code, SR_EXIT_LACKING);
    assert_non_null(strstr(error.text, "f.rec: this release does not know how Python 3.20"));
    sr_text_release(&bytes);
}

static void a_changed_file_is_noticed(void **state) {
    (void)state;
    struct sr_recorded_mapping mapping = {.protection = 5, .path = FROZEN_FILE};
    struct sr_recording recording = {.mappings = {&mapping, 1, 1}};
    struct sr_error error;
    sr_recorded_mapping_identify(&mapping);
    assert_true(sr_recording_check_files(&recording, &error));
    mapping.file_hash++;
    assert_false(sr_recording_check_files(&recording, &error));
    assert_non_null(strstr(error.text, "has changed"));
}

/* The checksum is made anew, so the damage reaches the tables. Whatever loads must be safe. */
static void mutants_are_refused_or_safe_to_run(void **state) {
    struct rig *rig = *state;
    struct sr_text file = {0};
    struct sr_random random = {5};
    encode_program(rig, &file);
    size_t length = ZSTD_getFrameContentSize(file.bytes + HEADER, file.length - HEADER);
    size_t room = ZSTD_compressBound(length), loaded = 0;
    uint8_t *body = sr_alloc(length), *mutant = sr_alloc(length);
    char *packed = memcpy(sr_alloc(HEADER + room), file.bytes, HEADER);
    assert_int_equal(ZSTD_decompress(body, length, file.bytes + HEADER, file.length - HEADER),
                     length);
    rig->options.trace = true; /* which looks objects up */
    for (unsigned i = 0; i < MUTANTS; i++) {
        struct sr_recording recording = {0};
        struct sr_error error;
        /* The objects and the truth are a small part, at the end. */
        size_t reach = i % 2 == 0 ? length : length / 16;
        memcpy(mutant, body, length);
        mutant[length - 1 - sr_random_below(&random, reach)] ^=
            (uint8_t)(1 << sr_random_below(&random, 8));
        size_t size = ZSTD_compress(packed + HEADER, room, mutant, length, 1);
        if (sr_recording_decode((struct sr_slice){packed, HEADER + size}, "f", &recording,
                                &error)) {
            sample(rig, &recording.timeline, 60);
            loaded++;
        }
        sr_recording_release(&recording);
    }
    assert_in_range(loaded, MUTANTS / 10, MUTANTS - MUTANTS / 10);
    free(body);
    free(mutant);
    free(packed);
    sr_text_release(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_recording_survives_a_round_trip),
        RIG_TEST(the_frozen_files_still_load),
        RIG_TEST(a_damaged_file_is_refused),
        cmocka_unit_test(a_series_with_no_traits_is_a_lack),
        cmocka_unit_test(a_changed_file_is_noticed),
        RIG_TEST(mutants_are_refused_or_safe_to_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
