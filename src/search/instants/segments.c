#include "search/instants/segments.h"

#include <string.h>

#include "base/random.h"

/* So that a search can share out a long stretch, and leave it. */
enum { LONGEST_SEGMENT = 256 };

/* Besides the activities. */
enum { BEGINS_SEGMENT = 1 << 30 };

/* One word for each instant from the start: what the event after it does. */
struct instant_marks {
    uint32_t *words;
    struct sr_period period;
};

static void mark_instant(struct instant_marks marks, sr_instant instant, uint32_t bits) {
    if (instant >= marks.period.first && instant <= marks.period.last)
        marks.words[instant - marks.period.first] |= bits;
}

static void mark_each_operation(struct instant_marks marks, const struct sr_period *operations,
                                size_t count, uint32_t bits) {
    for (size_t i = 0; i < count; i++) {
        mark_instant(marks, operations[i].first, BEGINS_SEGMENT | bits);
        mark_instant(marks, operations[i].last, BEGINS_SEGMENT);
    }
}

/* Passes a native marker. */
static uint32_t python_frame_from(const struct sr_true_frame *frames, uint32_t frame) {
    return frame != SR_NO_INDEX && frames[frame].code == SR_NO_INDEX ? frames[frame].caller : frame;
}

static bool is_same_call(const struct sr_true_frame *frames, uint32_t a, uint32_t b) {
    return a == SR_NO_INDEX || b == SR_NO_INDEX ? a == b
                                                : frames[a].activation == frames[b].activation;
}

/* `direction`, with SR_DOES_NATIVE if C stands between, or 0 if `outer` did not call `inner`. */
static uint32_t classify_call(const struct sr_true_frame *frames, uint32_t outer, uint32_t inner,
                              uint32_t direction) {
    if (inner == SR_NO_INDEX)
        return 0;
    uint32_t caller = python_frame_from(frames, frames[inner].caller);
    if (!is_same_call(frames, caller, outer))
        return 0;
    return direction | (caller != frames[inner].caller ? SR_DOES_NATIVE : 0);
}

static uint32_t classify_change(const struct sr_true_frame *frames, uint32_t from, uint32_t to) {
    uint32_t before = python_frame_from(frames, from), after = python_frame_from(frames, to);
    if (is_same_call(frames, before, after))
        return (before != from) != (after != to) ? SR_DOES_NATIVE : SR_DOES_LINE;
    uint32_t call = classify_call(frames, before, after, SR_DOES_CALL) |
                    classify_call(frames, after, before, SR_DOES_RETURN);
    return call != 0 ? call : SR_DOES_SWITCH;
}

static void mark_strand(struct instant_marks marks, const struct sr_truth *truth,
                        const struct sr_strand *strand) {
    static const uint32_t own_bits[] = {0, SR_DOES_TASK, SR_DOES_GREENLET};
    const struct sr_true_stack *stacks = strand->stacks.items;
    uint32_t own = own_bits[strand->kind];
    mark_each_operation(marks, strand->operations.items, strand->operations.count,
                        SR_DOES_OPERATION | own);
    if (strand->stacks.count == 0)
        return;
    if (stacks[0].period.first > marks.period.first)
        mark_instant(marks, stacks[0].period.first, SR_DOES_START | own);
    mark_instant(marks, SR_LAST(strand->stacks).period.last - 1, SR_DOES_END | own);
    for (size_t i = 1; i < strand->stacks.count; i++)
        mark_instant(marks, stacks[i].period.first,
                     own |
                         classify_change(truth->frames.items, stacks[i - 1].leaf, stacks[i].leaf));
}

static void mark_object(struct instant_marks marks, const struct sr_object *object) {
    static const uint32_t bits[SR_KIND_COUNT][2] = {
        [SR_KIND_INTERPRETER] = {SR_DOES_INTERPRETER, SR_DOES_INTERPRETER},
        [SR_KIND_CHUNK] = {SR_DOES_CHUNK, SR_DOES_CHUNK},
        [SR_KIND_GENERATOR] = {SR_DOES_GENERATOR, SR_DOES_GENERATOR},
        [SR_KIND_CODE] = {SR_DOES_MAKE_CODE, SR_DOES_FREE_CODE},
        [SR_KIND_TLBC] = {SR_DOES_COPY_CODE, 0},
        [SR_KIND_FRAME_OBJECT] = {SR_DOES_FRAME_OBJECT, SR_DOES_FRAME_OBJECT},
    };
    /* A recording dates what was there when it began to its start. */
    if (object->life.first > marks.period.first)
        mark_instant(marks, object->life.first, bits[object->kind][0]);
    mark_instant(marks, object->life.last - 1, bits[object->kind][1]);
}

static void mark_timeline(struct instant_marks marks, const struct sr_timeline *timeline) {
    const struct sr_truth *truth = &timeline->truth;
    for (size_t i = 0; i < truth->strands.count; i++)
        mark_strand(marks, truth, &truth->strands.items[i]);
    mark_each_operation(marks, truth->list_operations.items, truth->list_operations.count,
                        SR_DOES_OPERATION | SR_DOES_LIST);
    for (size_t i = 0; i < timeline->objects.count; i++)
        mark_object(marks, &timeline->objects.items[i]);
}

/* Takes in the events from segment->first on, and returns the next segment's first instant. */
static sr_instant fill_segment(struct sr_segment *segment, struct instant_marks marks,
                               const struct sr_event *events) {
    uint64_t fields[(SR_FIELD_COUNT + 63) / 64] = {0};
    sr_instant now = segment->first;
    do {
        segment->activity |= marks.words[now - marks.period.first];
        if (now == marks.period.last)
            continue;
        const struct sr_event *event = &events[now];
        enum sr_kind kind = sr_fields[event->field].kind;
        if (sr_event_is_mapping(event))
            segment->activity |= event->kind == SR_EVENT_MAP ? SR_DOES_MAP : SR_DOES_UNMAP;
        if (kind == SR_KIND_GENERATOR)
            segment->activity |= SR_DOES_GENERATOR;
        if (kind != SR_KIND_OBJECT && event->field != SR_NO_FIELD)
            fields[event->field / 64] |= UINT64_C(1) << event->field % 64;
    } while (++now <= marks.period.last && now - segment->first < LONGEST_SEGMENT &&
             (marks.words[now - marks.period.first] & BEGINS_SEGMENT) == 0);
    segment->activity &= ~(uint32_t)BEGINS_SEGMENT;
    for (size_t i = 0; i < SR_COUNT_OF(fields) && (segment->activity & SR_DOES_OPERATION); i++)
        segment->fields = (uint32_t)sr_mix(segment->fields + fields[i] + 1);
    return now;
}

void sr_segments_find(struct sr_segments *segments, const struct sr_timeline *timeline) {
    struct instant_marks marks = {.period = {timeline->start, sr_timeline_end(timeline)}};
    size_t count = (size_t)marks.period.last - marks.period.first + 1;
    SR_RESERVE(segments->marks, count);
    marks.words = memset(segments->marks.items, 0, count * sizeof *marks.words);
    mark_timeline(marks, timeline);
    segments->list.count = 0;
    for (sr_instant first = marks.period.first; first <= marks.period.last;) {
        struct sr_segment *segment = SR_PUSH(segments->list);
        *segment = (struct sr_segment){.first = first};
        first = fill_segment(segment, marks, timeline->events.items);
    }
}

void sr_segments_release(struct sr_segments *segments) {
    SR_RELEASE(segments->list);
    SR_RELEASE(segments->marks);
}

size_t sr_segment_at(const struct sr_segments *segments, sr_instant instant) {
    size_t low = 0, high = segments->list.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (segments->list.items[middle].first <= instant)
            low = middle;
        else
            high = middle;
    }
    return low;
}

void sr_activity_describe(uint32_t activity, struct sr_text *text) {
    static const char *const words[] = {
        "call",         "return",       "new line",     "switch of stacks",
        "to or from C", "generator",    "task",         "greenlet",
        "start",        "end",          "list changes", "mmap",
        "munmap",       "chunk",        "code made",    "code freed",
        "code copied",  "frame object", "interpreter",
    };
    size_t length = text->length;
    for (size_t i = 0; i < SR_COUNT_OF(words); i++)
        if (activity >> i & 1)
            sr_text_printf(text, "%s%s", text->length > length ? ", " : "", words[i]);
    if (text->length == length)
        sr_text_printf(text, activity & SR_DOES_OPERATION ? "other operation" : "at rest");
}
