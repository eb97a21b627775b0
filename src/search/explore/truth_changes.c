#include "search/explore/truth_changes.h"

struct marks {
    bool *flags;
    uint64_t end;
};

static void mark(struct marks marks, uint64_t instant) {
    if (instant <= marks.end)
        marks.flags[instant] = true;
}

static void mark_period(struct marks marks, struct sr_period period) {
    mark(marks, period.first);
    mark(marks, (uint64_t)period.last + 1);
}

/* An operation concerns only a window that holds one of its stores, or lies inside it. */
static void mark_operations(struct marks marks, const struct sr_period *operations, size_t count) {
    for (size_t i = 0; i < count; i++) {
        mark(marks, (uint64_t)operations[i].first + 1);
        mark(marks, operations[i].last);
    }
}

bool *sr_truth_changes_new(const struct sr_timeline *timeline, const struct sr_schedule *schedule) {
    const struct sr_truth *truth = &timeline->truth;
    struct marks marks = {.end = sr_timeline_end(timeline)};
    marks.flags = sr_alloc(marks.end + 1);
    for (size_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        for (size_t j = 0; j < strand->stacks.count; j++)
            mark_period(marks, strand->stacks.items[j].period);
        mark_operations(marks, strand->operations.items, strand->operations.count);
    }
    mark_operations(marks, truth->list_operations.items, truth->list_operations.count);
    for (size_t i = 0; i < truth->other_parents.count; i++)
        mark_period(marks, truth->other_parents.items[i].period);
    for (size_t i = 0; i < truth->codes.count; i++)
        mark_period(marks, truth->codes.items[i].life);
    /* What the adapter reads as it resets is not reported, and a poke may change it. */
    for (size_t i = 0; timeline->corrupt && i < timeline->step_starts.count; i++)
        mark(marks, timeline->step_starts.items[i]);
    for (size_t i = 0; i < schedule->cues.count; i++) {
        sr_instant instant = schedule->cues.items[i].instant;
        mark_period(marks, (struct sr_period){instant, instant});
    }
    return marks.flags;
}
