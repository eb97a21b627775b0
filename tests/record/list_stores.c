/* Prints the objects, stores to known fields and true stacks of a case or a recording, for
 * orders.py:
 *
 *     object INDEX KIND FIRST LAST NAME
 *     store INSTANT OBJECT FIELD VALUE TARGET STRAND
 *     stack STRAND NAME:LINE...
 *
 * TARGET is the object that the value points to, or -1. Fields are found by address in both kinds
 * of timeline, so a wide store gives a line for each. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/timeline/object_lookup.h"
#include "load_timeline.h"

static struct sr_recording recording;
static struct sr_timeline *const timeline = &recording.timeline;
static struct sr_object_lookup lookup;

static long object_at(uint64_t address, sr_instant instant) {
    const struct sr_object *object = sr_object_lookup_find(&lookup, timeline, address, instant);
    return object == NULL ? -1 : object - timeline->objects.items;
}

static void print_object(size_t index) {
    const struct sr_object *object = &timeline->objects.items[index];
    struct sr_slice name = sr_slice_of("-");
    if (object->code != SR_NO_INDEX)
        name = sr_truth_text(&timeline->truth, timeline->truth.codes.items[object->code].name);
    printf("object %zu %s %" PRIu32 " %" PRIu32 " %.*s\n", index, sr_kind_names[object->kind],
           object->life.first, object->life.last, SR_SLICE_ARGS(name));
}

static void print_store(sr_instant instant, long object, const char *field, uint64_t value) {
    printf("store %" PRIu32 " %ld %s %" PRIu64 " %ld %" PRIu32 "\n", instant, object, field, value,
           object_at(value, instant), timeline->events.items[instant].strand);
}

static void print_fields(sr_instant instant, const struct sr_event *event) {
    const struct sr_layout *layout = &timeline->layout;
    for (uint64_t done = 0; done < event->size; done++) {
        long index = object_at(event->address + done, instant);
        if (index < 0 || timeline->objects.items[index].life.last < instant)
            continue;
        const struct sr_object *object = &timeline->objects.items[index];
        uint64_t offset = event->address + done - object->address, value = 0;
        enum sr_field field = sr_field_at(layout, object->kind, offset);
        if (field == SR_NO_FIELD || offset != (uint64_t)layout->at[field])
            continue;
        memcpy(&value, (const char *)sr_event_bytes(timeline, event) + done,
               SR_MIN((uint64_t)sr_fields[field].width, event->size - done));
        print_store(instant, index, sr_fields[field].name, value);
    }
}

static void print_event(sr_instant instant) {
    const struct sr_event *event = &timeline->events.items[instant];
    long index = object_at(event->address, instant);
    if (event->kind == SR_EVENT_TEST)
        print_store(instant, index, "thread.anchor?", event->value);
    else if (event->kind == SR_EVENT_UNMAP && index >= 0 &&
             timeline->objects.items[index].kind == SR_KIND_CHUNK &&
             timeline->objects.items[index].life.last >= instant)
        print_store(instant, index, "chunk.unmapped", 0);
    else if (event->kind == SR_EVENT_STORE || event->kind == SR_EVENT_ADD)
        print_fields(instant, event);
}

static void print_stack(size_t strand, uint32_t leaf) {
    const struct sr_truth *truth = &timeline->truth;
    printf("stack %zu", strand);
    for (; leaf != SR_NO_INDEX; leaf = truth->frames.items[leaf].caller) {
        const struct sr_true_frame *frame = &truth->frames.items[leaf];
        struct sr_slice name = sr_slice_of("<native>");
        if (frame->code != SR_NO_INDEX)
            name = sr_truth_text(truth, truth->codes.items[frame->code].qualname);
        printf(" %.*s:%" PRId32, SR_SLICE_ARGS(name), frame->line);
    }
    printf("\n");
}

int main(int argc, char **argv) {
    struct sr_error error = {.text = "usage: list_stores FILE"};
    if (argc != 2 || !load_timeline(argv[1], &recording, &error)) {
        fprintf(stderr, "%s\n", error.text);
        return SR_EXIT_BAD_INPUT;
    }
    for (size_t i = 0; i < timeline->objects.count; i++)
        print_object(i);
    for (sr_instant i = timeline->start; i < sr_timeline_end(timeline); i++)
        print_event(i);
    for (size_t i = 0; i < timeline->truth.strands.count; i++)
        for (size_t j = 0; j < timeline->truth.strands.items[i].stacks.count; j++)
            print_stack(i, timeline->truth.strands.items[i].stacks.items[j].leaf);
    return SR_EXIT_CLEAN;
}
