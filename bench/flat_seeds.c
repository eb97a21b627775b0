/* Writes valid seeds for the baseline into a folder: for each build, the pages that the core reads
 * from a small stack of the model, packed together, with their pointers moved to match. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "cpython/model/model.h"
#include "engine/case/text.h"
#include "engine/runner/runner.h"
#include "engine/timeline/memory.h"
#include "flat_image.h"
#include "layout/catalog.h"

static const char program[] = "stackrace case 1\npython 3.14\n"
                              "call a\ncall b\ncall c via=c\nresume w\ncall d\n";

enum { MODEL_PAGES = SR_MODEL_SPAN / SR_PAGE };

/* For each page of the model, its place in the image counted from 1, or 0 if it is left out. */
static uint32_t places[MODEL_PAGES];

static void place_pages(const struct sr_timeline *timeline) {
    struct sr_runner *runner = sr_runner_new();
    struct sr_outcome *outcome = sr_outcome_new();
    struct sr_run_options options = {.adapter = &sr_core_adapter, .trace = true};
    sr_runner_run(runner, timeline, &(struct sr_schedule){0}, &options, outcome);
    memset(places, 0, sizeof places);
    for (size_t i = 0; i < outcome->trace_count; i++) {
        const struct sr_access *access = &outcome->trace[i];
        /* From the object's start, so that the field stays at its offset. */
        uint64_t first = access->object == SR_NO_INDEX
                             ? access->address
                             : timeline->objects.items[access->object].address;
        uint64_t end = access->address + access->copied - SR_MODEL_BASE;
        for (uint64_t page = (first - SR_MODEL_BASE) / SR_PAGE; page * SR_PAGE < end; page++)
            places[page] = 1;
    }
    uint32_t count = 0;
    for (size_t page = 0; page < MODEL_PAGES; page++)
        places[page] = places[page] != 0 ? ++count : 0;
    sr_outcome_free(outcome);
    sr_runner_free(runner);
}

/* A word that points into no kept page stays as it is. */
static uint64_t relocate(uint64_t word) {
    uint64_t offset = word - SR_MODEL_BASE;
    if (offset >= SR_MODEL_SPAN || places[offset / SR_PAGE] == 0)
        return word;
    return SR_FLAT_BASE + (uint64_t)(places[offset / SR_PAGE] - 1) * SR_PAGE + offset % SR_PAGE;
}

static void append_image(struct sr_text *seed, const struct sr_timeline *timeline) {
    struct sr_memory *memory = sr_memory_new();
    sr_memory_restart(memory, timeline, sr_timeline_end(timeline));
    for (size_t page = 0; page < MODEL_PAGES; page++) {
        if (places[page] == 0)
            continue;
        uint64_t words[SR_PAGE / sizeof(uint64_t)] = {0};
        sr_memory_read(memory, SR_MODEL_BASE + page * SR_PAGE, words, sizeof words);
        for (size_t i = 0; i < SR_COUNT_OF(words); i++)
            words[i] = relocate(words[i]);
        sr_text_append(seed, words, sizeof words);
    }
    sr_memory_free(memory);
}

static bool write_seeds(const char *folder, struct sr_case *test_case, struct sr_error *error) {
    struct sr_model *model = sr_model_new(&(struct sr_model_options){0});
    struct sr_timeline timeline = {0};
    struct sr_text seed = {0}, path = {0};
    bool written = true;
    for (uint32_t build = 0; written && build < sr_layout_main_count(); build++) {
        test_case->layout = sr_layout_main(build);
        sr_model_run(model, test_case, &timeline);
        place_pages(&timeline);
        struct sr_flat_header header = {build,
                                        (uint32_t)(relocate(timeline.runtime) - SR_FLAT_BASE)};
        sr_text_clear(&seed);
        sr_text_append(&seed, &header, sizeof header);
        append_image(&seed, &timeline);
        written = sr_file_save_new(folder, "seed", "", sr_text_slice(&seed), &path, error);
    }
    sr_text_release(&seed);
    sr_text_release(&path);
    sr_timeline_release(&timeline);
    sr_model_free(model);
    return written;
}

int main(int argc, char **argv) {
    struct sr_case test_case = {0};
    struct sr_error error;
    bool done = (argc == 2 || sr_fail(&error, "name the folder to write to")) &&
                sr_case_parse(sr_slice_of(program), "built-in", &test_case, NULL, &error) &&
                write_seeds(argv[1], &test_case, &error);
    sr_case_release(&test_case);
    if (!done)
        fprintf(stderr, "flat_seeds: %s\n", error.text);
    return done ? SR_EXIT_CLEAN : (int)error.code;
}
