#include "cpython/record/validate.h"

/* Keeps every sum of an address and a size from wrapping. The highest mapping is [vsyscall]. */
#define ADDRESS_LIMIT (UINT64_MAX - (UINT64_C(1) << 20))

static bool is_range(uint64_t address, uint64_t size) {
    return address <= ADDRESS_LIMIT && size <= ADDRESS_LIMIT - address;
}

static bool is_index(uint32_t index, size_t count) {
    return index == SR_NO_INDEX || index < count;
}

static bool is_period(struct sr_period period, const struct sr_timeline *timeline) {
    return period.first <= period.last && period.first <= sr_timeline_end(timeline) &&
           (period.last <= sr_timeline_end(timeline) || period.last == SR_FOREVER);
}

static bool are_mappings_sound(const struct sr_recording *recording) {
    uint64_t floor = 0;
    for (size_t i = 0; i < recording->mappings.count; i++) {
        const struct sr_recorded_mapping *mapping = &recording->mappings.items[i];
        if (mapping->start < floor || mapping->end <= mapping->start ||
            (mapping->start | mapping->end | mapping->offset) % SR_PAGE != 0)
            return false;
        floor = mapping->end;
    }
    return true;
}

static bool is_event_sound(const struct sr_event *event, const struct sr_timeline *timeline) {
    if (!is_range(event->address, event->size) ||
        !is_index(event->strand, timeline->truth.strands.count))
        return false;
    switch ((enum sr_event_kind)event->kind) {
    case SR_EVENT_STORE:
        return event->size <= sizeof event->value ||
               (event->value <= timeline->bytes.length &&
                event->size <= timeline->bytes.length - event->value);
    case SR_EVENT_MAP:
    case SR_EVENT_UNMAP:
        return (event->address | event->size) % SR_PAGE == 0;
    case SR_EVENT_ADD:
    case SR_EVENT_TEST:
        return event->size <= sizeof event->value;
    }
    return false;
}

static const char *find_event_fault(const struct sr_timeline *timeline) {
    uint64_t pages = 0;
    if (timeline->start > sr_timeline_end(timeline))
        return "its window starts after its last event";
    for (size_t i = 0; i < timeline->events.count; i++) {
        const struct sr_event *event = &timeline->events.items[i];
        if (!is_event_sound(event, timeline))
            return "an event is out of range";
        pages += event->size / SR_PAGE;
    }
    return pages > SR_RECORDING_PAGE_LIMIT ? "its events touch more pages than the limit" : NULL;
}

static bool are_objects_sound(const struct sr_timeline *timeline) {
    uint64_t pages = 0;
    sr_instant born = 0;
    for (size_t i = 0; i < timeline->objects.count; i++) {
        const struct sr_object *object = &timeline->objects.items[i];
        if (!is_range(object->address, object->size) || !is_period(object->life, timeline) ||
            object->life.first < born || !is_index(object->code, timeline->truth.codes.count))
            return false;
        born = object->life.first;
        pages += object->size / SR_PAGE;
    }
    return pages <= SR_RECORDING_PAGE_LIMIT;
}

static bool is_text(struct sr_true_text text, const struct sr_truth *truth) {
    return (uint64_t)text.offset + text.length <= truth->text.length;
}

static bool are_codes_sound(const struct sr_timeline *timeline) {
    const struct sr_truth *truth = &timeline->truth;
    for (size_t i = 0; i < truth->codes.count; i++) {
        const struct sr_true_code *code = &truth->codes.items[i];
        if (!is_text(code->qualname, truth) || !is_text(code->name, truth) ||
            !is_text(code->file, truth) || !is_period(code->life, timeline))
            return false;
    }
    return true;
}

static bool are_frames_sound(const struct sr_truth *truth) {
    for (size_t i = 0; i < truth->frames.count; i++) {
        const struct sr_true_frame *frame = &truth->frames.items[i];
        if (!is_index(frame->caller, i) || !is_index(frame->code, truth->codes.count) ||
            !is_index(frame->activation, truth->frames.count))
            return false;
    }
    return true;
}

static bool follows(struct sr_period period, struct sr_period earlier) {
    return period.first >= earlier.first && period.last >= earlier.last;
}

static bool are_operations_sound(const struct sr_period *operations, size_t count,
                                 const struct sr_timeline *timeline) {
    for (size_t i = 0; i < count; i++)
        if (!is_period(operations[i], timeline) ||
            (i > 0 && !follows(operations[i], operations[i - 1])))
            return false;
    return true;
}

static bool is_strand_sound(const struct sr_strand *strand, const struct sr_timeline *timeline) {
    const struct sr_true_stack *stacks = strand->stacks.items;
    for (size_t i = 0; i < strand->stacks.count; i++)
        if (!is_period(stacks[i].period, timeline) ||
            !is_index(stacks[i].leaf, timeline->truth.frames.count) ||
            (i > 0 && !follows(stacks[i].period, stacks[i - 1].period)))
            return false;
    return is_text(strand->name, &timeline->truth) &&
           are_operations_sound(strand->operations.items, strand->operations.count, timeline);
}

static const char *find_truth_fault(const struct sr_timeline *timeline) {
    const struct sr_truth *truth = &timeline->truth;
    if (!are_codes_sound(timeline))
        return "a code's text or lifetime is out of range";
    if (!are_frames_sound(truth))
        return "a frame's caller, code or activation is out of range";
    for (size_t i = 0; i < truth->strands.count; i++)
        if (!is_strand_sound(&truth->strands.items[i], timeline))
            return "a thread's stacks are out of range or out of order";
    if (!are_operations_sound(truth->list_operations.items, truth->list_operations.count, timeline))
        return "the edits of its thread lists are out of range or out of order";
    for (size_t i = 0; i < truth->other_parents.count; i++)
        if (!is_period(truth->other_parents.items[i].period, timeline))
            return "the time for which a task had a parent is out of range";
    return NULL;
}

const char *sr_recording_fault(const struct sr_recording *recording) {
    const struct sr_timeline *timeline = &recording->timeline;
    if (sr_layout_check(&timeline->layout) != SR_NO_FIELD)
        return "its layout lacks a field, or has one outside its structure";
    if (recording->arguments.count == 0 || recording->tids.count == 0 ||
        recording->tids.items[0] != recording->pid)
        return "it names no command or no main thread";
    if (!are_mappings_sound(recording))
        return "its mappings overlap or are not whole pages";
    if (!are_objects_sound(timeline))
        return "an object is out of range or out of order";
    if (!are_operations_sound(timeline->gaps.items, timeline->gaps.count, timeline))
        return "its gaps are out of range or out of order";
    const char *fault = find_event_fault(timeline);
    return fault != NULL ? fault : find_truth_fault(timeline);
}
