#include "engine/timeline/edit.h"

#include <string.h>

static void move_periods(struct sr_timeline *timeline, void (*move)(struct sr_period *, sr_instant),
                         sr_instant instant) {
    struct sr_truth *truth = &timeline->truth;
    for (size_t i = 0; i < timeline->objects.count; i++)
        move(&timeline->objects.items[i].life, instant);
    for (size_t i = 0; i < timeline->symbols.count; i++)
        move(&timeline->symbols.items[i].life, instant);
    for (size_t i = 0; i < truth->codes.count; i++)
        move(&truth->codes.items[i].life, instant);
    for (size_t i = 0; i < truth->list_operations.count; i++)
        move(&truth->list_operations.items[i], instant);
    for (size_t i = 0; i < truth->other_parents.count; i++)
        move(&truth->other_parents.items[i].period, instant);
    for (size_t i = 0; i < truth->strands.count; i++) {
        struct sr_strand *strand = &truth->strands.items[i];
        for (size_t j = 0; j < strand->stacks.count; j++)
            move(&strand->stacks.items[j].period, instant);
        for (size_t j = 0; j < strand->operations.count; j++)
            move(&strand->operations.items[j], instant);
    }
    sr_timeline_renew(timeline);
}

static void open_period(struct sr_period *period, sr_instant end) {
    if (period->last > end)
        period->last = SR_FOREVER;
}

void sr_timeline_truncate(struct sr_timeline *timeline, sr_instant end) {
    struct sr_truth *truth = &timeline->truth;
    timeline->events.count = end;
    while (timeline->objects.count > 0 && SR_LAST(timeline->objects).life.first > end)
        timeline->objects.count--;
    while (truth->list_operations.count > 0 && SR_LAST(truth->list_operations).first >= end)
        truth->list_operations.count--;
    for (size_t i = 0; i < truth->strands.count; i++) {
        struct sr_strand *strand = &truth->strands.items[i];
        while (strand->stacks.count > 0 && SR_LAST(strand->stacks).period.first > end)
            strand->stacks.count--;
        while (strand->operations.count > 0 && SR_LAST(strand->operations).first >= end)
            strand->operations.count--;
    }
    move_periods(timeline, open_period, end);
}

static void delay_period(struct sr_period *period, sr_instant instant) {
    period->first += period->first > instant && period->first != SR_FOREVER;
    period->last += period->last >= instant && period->last != SR_FOREVER;
}

void sr_timeline_insert(struct sr_timeline *timeline, sr_instant instant, struct sr_event event) {
    struct sr_event *place = timeline->events.items + instant;
    memmove(place + 1, place, (timeline->events.count++ - instant) * sizeof event);
    *place = event;
    move_periods(timeline, delay_period, instant);
}
