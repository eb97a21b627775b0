/* Prints the bits that each field takes, in a recording or in random cases on the model.
 *
 *     value_ranges RECORDING | BUILD
 *
 * Each line is "FIELD SET CLEAR": the bits that were ever set, and ever clear. Of an address only
 * the tag bits count. The forms of line table entries are the bits of "linetable.forms". */
#include <inttypes.h>
#include <stdio.h>

#include "engine/timeline/memory.h"
#include "layout/catalog.h"
#include "load_timeline.h"
#include "search/mutate/mutator.h"

enum {
    CASES = 3000,
    REAL_INSTANTS = 400,
    MODEL_INSTANTS = 4,
    MOST_OBJECTS = 2000,
    LOWEST_ADDRESS = 1 << 20
};

struct ranges {
    uint64_t set[SR_FIELD_COUNT], clear[SR_FIELD_COUNT];
    uint64_t forms;
};

static void note_forms(struct ranges *ranges, struct sr_memory *memory,
                       const struct sr_layout *layout, uint64_t table) {
    enum { MOST_BYTES = 256 };
    uint64_t length = sr_memory_number(memory, table + layout->at[SR_LINETABLE_LENGTH], SR_WORD);
    for (uint64_t i = 0; i < SR_MIN(length, MOST_BYTES); i++) {
        uint64_t byte = sr_memory_number(memory, table + layout->at[SR_LINETABLE_DATA] + i, 1);
        if (byte >= 0x80)
            ranges->forms |= UINT64_C(1) << (byte >> 3 & 15);
    }
}

static void note_object(struct ranges *ranges, struct sr_memory *memory,
                        const struct sr_layout *layout, const struct sr_object *object) {
    /* An entry frame lies on the C stack, and most of it is never written. */
    if (object->kind == SR_KIND_FRAME &&
        sr_memory_number(memory, object->address + layout->at[SR_FRAME_OWNER], 1) >= SR_OWNER_ENTRY)
        return;
    if (object->kind == SR_KIND_LINETABLE)
        note_forms(ranges, memory, layout, object->address);
    for (enum sr_field field = SR_NO_FIELD + 1; field < SR_FIELD_COUNT; field++) {
        unsigned width = sr_fields[field].width;
        if (sr_fields[field].kind != object->kind || width == 0 || !sr_layout_has(layout, field) ||
            field == SR_STRING_DATA_POINTER)
            continue;
        uint64_t value = sr_memory_number(memory, object->address + layout->at[field], width);
        uint64_t bits = width == SR_WORD && value >= LOWEST_ADDRESS ? SR_WORD - 1 : UINT64_MAX;
        ranges->set[field] |= value & bits;
        ranges->clear[field] |= ~value & bits;
    }
}

static bool is_at_rest(const struct sr_truth *truth, sr_instant instant) {
    for (size_t i = 0; i < truth->strands.count; i++)
        if (sr_operations_touch(truth->strands.items[i].operations.items,
                                truth->strands.items[i].operations.count,
                                (struct sr_period){instant, instant}))
            return false;
    return true;
}

/* Only at rest, since in an operation a new object may still hold garbage. */
static void note_timeline(struct ranges *ranges, const struct sr_timeline *timeline,
                          uint64_t instants, size_t most_objects) {
    static struct sr_memory *memory;
    memory = memory != NULL ? memory : sr_memory_new();
    sr_memory_restart(memory, timeline, 0);
    for (uint64_t i = 1; i <= instants; i++) {
        sr_instant now = timeline->start +
                         (sr_instant)((sr_timeline_end(timeline) - timeline->start) * i / instants);
        sr_memory_advance(memory, now);
        if (!is_at_rest(&timeline->truth, now))
            continue;
        for (size_t j = 0; j < SR_MIN(timeline->objects.count, most_objects); j++) {
            const struct sr_object *object = &timeline->objects.items[j];
            if (object->life.first < now && now < object->life.last)
                note_object(ranges, memory, &timeline->layout, object);
        }
    }
}

static void note_model(struct ranges *ranges, const struct sr_layout *layout) {
    static const struct sr_run_stats unknown;
    struct sr_setup setup = {&sr_core_adapter, .python = layout};
    struct sr_subject subject = {&setup, .model_options.max_events = SR_FUZZ_EVENTS / 10};
    struct sr_case test_case = {0};
    for (uint64_t seed = 0; seed < CASES; seed++) {
        enum sr_target_id target = seed / 8 % 2 == 0 ? SR_TARGET_RACE : SR_TARGET_TASKS;
        test_case.steps.count = seed % 8 == 0 ? 0 : test_case.steps.count;
        sr_mutate(&test_case, &unknown,
                  &(struct sr_mutation){&sr_targets[target], &setup, NULL, seed});
        sr_case_drop(&test_case, SR_ROLE_CORRUPTION);
        sr_subject_set_case(&subject, &test_case);
        note_timeline(ranges, &subject.timeline, MODEL_INSTANTS, MOST_OBJECTS);
    }
    sr_case_release(&test_case);
    sr_subject_release(&subject);
}

int main(int argc, char **argv) {
    static struct sr_recording recording;
    static struct ranges ranges;
    struct sr_error error;
    const struct sr_layout *build = argc == 2 ? sr_layout_named(sr_slice_of(argv[1])) : NULL;
    if (argc != 2 || (build == NULL && !load_timeline(argv[1], &recording, &error))) {
        fprintf(stderr, "%s\n", argc != 2 ? "usage: value_ranges RECORDING | BUILD" : error.text);
        return SR_EXIT_BAD_INPUT;
    }
    if (build != NULL)
        note_model(&ranges, build);
    else
        note_timeline(&ranges, &recording.timeline, REAL_INSTANTS, SIZE_MAX);
    for (enum sr_field field = SR_NO_FIELD + 1; field < SR_FIELD_COUNT; field++)
        if ((ranges.set[field] | ranges.clear[field]) != 0)
            printf("%s %#" PRIx64 " %#" PRIx64 "\n", sr_fields[field].name, ranges.set[field],
                   ranges.clear[field]);
    printf("linetable.forms %#" PRIx64 " 0\n", ranges.forms);
    return SR_EXIT_CLEAN;
}
