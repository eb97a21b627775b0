/* libFuzzer's hooks for the parser that $STACKRACE_PARSER names. fuzz_parser.py runs it.
 * A refusal must name its source, and whatever is accepted must be safe to use. */
#include <stdio.h>
#include <string.h>
#include <zstd.h>

#include "base/file.h"
#include "cpython/model/model.h"
#include "cpython/record/format.h"
#include "engine/case/cues.h"
#include "engine/case/text.h"
#include "engine/runner/runner.h"
#include "layout/catalog.h"
#include "run/crash_log/crash_log.h"
#include "search/regress/baseline.h"
#include "unwinders/profilers/exit_status.h"
#include "unwinders/profilers/template.h"

#define SOURCE "input"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit);

static struct sr_error error;

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "expected that %s (last error: %s)\n", what, error.text);
    abort();
}

static bool accepts(bool parsed) {
    require(parsed || strncmp(error.text, SOURCE ":", strlen(SOURCE ":")) == 0,
            "a refusal names its source");
    return parsed;
}

static void run_core(const struct sr_timeline *timeline, const struct sr_schedule *schedule) {
    static struct sr_runner *runner;
    static struct sr_outcome *outcome;
    if (runner == NULL) {
        runner = sr_runner_new();
        outcome = sr_outcome_new();
    }
    struct sr_run_options options = {.adapter = &sr_core_adapter, .trace = true};
    sr_runner_run(runner, timeline, schedule, &options, outcome);
}

static void try_case(struct sr_slice input) {
    struct sr_case test_case = {0};
    struct sr_case_origin origin = {0};
    struct sr_text first = {0}, second = {0};
    if (accepts(sr_case_parse(input, SOURCE, &test_case, &origin, &error))) {
        sr_case_write(&first, &test_case, &origin, NULL);
        require(sr_case_parse(sr_text_slice(&first), SOURCE, &test_case, &origin, &error),
                "a case that we wrote parses");
        sr_case_write(&second, &test_case, &origin, NULL);
        require(sr_slice_equal(sr_text_slice(&first), sr_text_slice(&second)),
                "a case survives writing and parsing");
    }
    sr_case_release(&test_case);
    sr_case_origin_release(&origin);
    sr_text_release(&first);
    sr_text_release(&second);
}

static void try_recording(struct sr_slice input) {
    struct sr_recording recording = {0};
    if (accepts(sr_recording_decode(input, SOURCE, &recording, &error))) {
        const struct sr_timeline *timeline = &recording.timeline;
        sr_instant middle = timeline->start + (sr_timeline_end(timeline) - timeline->start) / 2;
        struct sr_cue cues[] = {{.action = SR_CUE_SAMPLE, .instant = timeline->start},
                                {.action = SR_CUE_SAMPLE, .instant = middle}};
        run_core(timeline, &(struct sr_schedule){.cues = {cues, 2, 2}});
    }
    sr_recording_release(&recording);
}

static void try_layout(struct sr_slice input) {
    static const char program[] = "stackrace case 1\npython 3.15\ncall a\ncall b via=constructor\n"
                                  "resume w\nthread 2 interpreter=1\nrun 1\nawait q\nsuspend\n";
    struct sr_layout layout;
    if (!accepts(sr_layout_parse(input, SOURCE, &layout, &error)))
        return;
    struct sr_model *model = sr_model_new(&(struct sr_model_options){0});
    struct sr_case test_case = {0};
    struct sr_timeline timeline = {0};
    require(sr_case_parse(sr_slice_of(program), "the program", &test_case, NULL, &error),
            "the program parses");
    test_case.layout = &layout;
    sr_model_run(model, &test_case, &timeline);
    run_core(&timeline, &(struct sr_schedule){0});
    sr_timeline_release(&timeline);
    sr_case_release(&test_case);
    sr_model_free(model);
}

static void try_crash_log(struct sr_slice input) {
    struct sr_crash crash;
    if (sr_crash_log_parse(input, &crash))
        require(sr_crash_compare(&crash, &crash) == SR_SAME_LINES, "a crash is like itself");
}

static void try_baseline(struct sr_slice input) {
    static const struct sr_corpus_file file = {.name = "regressions/a.case"};
    struct sr_baseline baseline = {0};
    struct sr_check check = {.file = &file};
    if (accepts(sr_baseline_parse(input, SOURCE, &baseline, &error)))
        sr_baseline_compare(&baseline, &check);
    SR_RELEASE(check.findings);
    sr_baseline_release(&baseline);
}

static void try_accepted(struct sr_slice input) {
    struct sr_accepted accepted = {0};
    struct sr_step step = sr_step_of(SR_OP_CALL);
    struct sr_case test_case = {.steps = {&step, 1, 1}};
    if (accepts(sr_accepted_parse(input, SOURCE, &accepted, &error)))
        for (size_t i = 0; i < accepted.entries.count; i++)
            sr_accepted_find(&accepted, &accepted.entries.items[i].cause.identity,
                             accepted.entries.items[i].python, "a.case", &test_case);
    sr_accepted_release(&accepted);
}

/* As each format, and as a profiler's last words. */
static void try_profiler_output(struct sr_slice input) {
    static struct sr_answer answer;
    static struct sr_host host = {.answer = &answer};
    for (enum sr_output_format format = 0; format < SR_OUTPUT_FORMAT_COUNT; format++) {
        struct sr_output_reader reader = {.format = format};
        sr_answer_clear(&answer);
        sr_output_read(&reader, input, &host, &error);
        sr_output_reader_restart(&reader);
        require(answer.frame_count <= input.length, "each frame takes a byte");
    }
    char kind[64];
    struct sr_text words = {0};
    sr_exit_status_name_crash(1 << 8, input, kind, sizeof kind);
    sr_exit_status_explain(1 << 8, input, &words);
    sr_text_release(&words);
}

static void try_profiler_file(struct sr_slice input) {
    struct sr_template template = {0};
    if (accepts(sr_template_parse(input, SOURCE, &template, &error)))
        require(template.command.count > 0, "a profiler has a command");
    sr_template_release(&template);
}

static const struct parser {
    const char *name;
    void (*run)(struct sr_slice input);
    bool is_text;
} parsers[] =
    {
        {"case", try_case, true},
        {"recording", try_recording, false},
        {"layout", try_layout, true},
        {"crash-log", try_crash_log, true},
        {"baseline", try_baseline, true},
        {"accepted", try_accepted, true},
        {"profiler-output", try_profiler_output, false},
        {"profiler-file", try_profiler_file, true},
},
  *chosen;

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    const char *name = getenv("STACKRACE_PARSER");
    for (size_t i = 0; name != NULL && i < SR_COUNT_OF(parsers); i++)
        if (strcmp(name, parsers[i].name) == 0)
            chosen = &parsers[i];
    require(chosen != NULL, "STACKRACE_PARSER names a parser");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct sr_text text = {0};
    sr_text_append(&text, data, size);
    if (chosen->is_text)
        sr_file_decode_text(&text);
    /* In a block of exactly its length, so that ASan sees any over-read. */
    char *exact = memcpy(sr_alloc(text.length), sr_text_string(&text), text.length);
    chosen->run((struct sr_slice){exact, text.length});
    free(exact);
    sr_text_release(&text);
    return 0;
}

/* A recording is a title and a body, each a zstd frame. Damage to the packed body would only fail
 * its checksum. Returns 0 for any other input. */
static size_t mutate_unpacked(uint8_t *data, size_t size, size_t limit) {
    static uint8_t body[1 << 20];
    size_t title = ZSTD_findFrameCompressedSize(data, size);
    if (ZSTD_isError(title) || title >= limit)
        return 0;
    size_t length = ZSTD_decompress(body, sizeof body / 2, data + title, size - title);
    if (ZSTD_isError(length) || length == 0)
        return 0;
    length = LLVMFuzzerMutate(body, length, length + 64);
    size_t packed = ZSTD_compress(data + title, limit - title, body, length, 1);
    return ZSTD_isError(packed) ? 0 : title + packed;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed) {
    bool unpacks = chosen->run == try_recording && seed % 8 != 0;
    size_t mutated = unpacks ? mutate_unpacked(data, size, limit) : 0;
    return mutated != 0 ? mutated : LLVMFuzzerMutate(data, size, limit);
}
