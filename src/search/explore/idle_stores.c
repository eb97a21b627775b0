#include "search/explore/idle_stores.h"

#include <string.h>

#include "engine/timeline/memory.h"

static bool changes_nothing(struct sr_memory *memory, const struct sr_timeline *timeline,
                            const struct sr_event *event) {
    uint8_t present[SR_PAGE];
    if (event->kind == SR_EVENT_TEST) /* it only looks */
        return true;
    return event->kind == SR_EVENT_STORE && event->size <= sizeof present &&
           sr_memory_read(memory, event->address, present, event->size) == event->size &&
           memcmp(present, sr_event_bytes(timeline, event), event->size) == 0;
}

bool *sr_idle_stores_new(const struct sr_timeline *timeline) {
    bool *idle = sr_alloc(timeline->events.count + 1);
    struct sr_memory *memory = sr_memory_new();
    sr_memory_restart(memory, timeline, timeline->start);
    for (sr_instant now = timeline->start; now < sr_timeline_end(timeline); now++) {
        idle[now] = changes_nothing(memory, timeline, &timeline->events.items[now]);
        sr_memory_advance(memory, now + 1);
    }
    sr_memory_free(memory);
    return idle;
}
