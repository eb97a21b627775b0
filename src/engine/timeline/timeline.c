#include "engine/timeline/timeline.h"

#include <stdatomic.h>
#include <string.h>

#include "base/copy.h"

void sr_timeline_renew(struct sr_timeline *timeline) {
    /* Unique in the process, so a cache cannot mistake a new timeline at an old address. */
    static atomic_uint_fast64_t revisions;
    timeline->revision = atomic_fetch_add_explicit(&revisions, 1, memory_order_relaxed) + 1;
}

void sr_timeline_clear(struct sr_timeline *timeline, const struct sr_layout *layout) {
    sr_timeline_renew(timeline);
    timeline->layout = *layout;
    timeline->runtime = 0;
    timeline->corrupt = false;
    timeline->start = 0;
    timeline->events.count = 0;
    sr_text_clear(&timeline->bytes);
    timeline->objects.count = 0;
    memset(timeline->object_counts, 0, sizeof timeline->object_counts);
    timeline->symbols.count = 0;
    timeline->step_starts.count = timeline->gaps.count = timeline->omissions.count = 0;
    sr_truth_clear(&timeline->truth);
    timeline->recording = NULL;
}

void sr_timeline_release(struct sr_timeline *timeline) {
    SR_RELEASE(timeline->events);
    sr_text_release(&timeline->bytes);
    SR_RELEASE(timeline->objects);
    SR_RELEASE(timeline->symbols);
    SR_RELEASE(timeline->step_starts);
    SR_RELEASE(timeline->gaps);
    SR_RELEASE(timeline->omissions);
    sr_truth_release(&timeline->truth);
}

struct sr_event *sr_timeline_store(struct sr_timeline *timeline, uint32_t strand, uint64_t address,
                                   const void *bytes, size_t size) {
    struct sr_event *event = SR_PUSH(timeline->events);
    *event = (struct sr_event){.address = address, .size = (uint32_t)size, .strand = strand};
    if (size <= sizeof event->value) {
        sr_copy_own(&event->value, bytes, size);
    } else {
        event->value = timeline->bytes.length;
        sr_text_append(&timeline->bytes, bytes, size);
    }
    return event;
}

const void *sr_event_bytes(const struct sr_timeline *timeline, const struct sr_event *event) {
    if (event->size <= sizeof event->value)
        return &event->value;
    return timeline->bytes.bytes + event->value;
}

uint32_t sr_timeline_add_object(struct sr_timeline *timeline, enum sr_kind kind, uint64_t address,
                                size_t size, uint32_t code) {
    *SR_PUSH(timeline->objects) = (struct sr_object){
        .address = address,
        .size = (uint32_t)size,
        .kind = kind,
        .number = ++timeline->object_counts[kind],
        .code = code,
        .life = {sr_timeline_end(timeline), SR_FOREVER},
    };
    return (uint32_t)timeline->objects.count - 1;
}

uint32_t sr_timeline_thread_before(const struct sr_timeline *timeline, sr_instant instant) {
    if (instant <= timeline->start || instant > sr_timeline_end(timeline))
        return SR_NO_INDEX;
    uint32_t strand = timeline->events.items[instant - 1].strand;
    return strand < timeline->truth.strands.count &&
                   timeline->truth.strands.items[strand].kind == SR_STRAND_THREAD
               ? strand
               : SR_NO_INDEX;
}

void sr_timeline_add_symbol(struct sr_timeline *timeline, const char *name, uint64_t address) {
    struct sr_timeline_symbol *symbol = SR_PUSH(timeline->symbols);
    size_t length = strnlen(name, sizeof symbol->name - 1);
    *symbol = (struct sr_timeline_symbol){.address = address, .life = {0, SR_FOREVER}};
    memcpy(symbol->name, name, length);
}

const struct sr_timeline_symbol *sr_timeline_find_symbol(const struct sr_timeline *timeline,
                                                         const char *name) {
    for (size_t i = 0; i < timeline->symbols.count; i++)
        if (strcmp(timeline->symbols.items[i].name, name) == 0)
            return &timeline->symbols.items[i];
    return NULL;
}

uint64_t sr_timeline_symbol(const struct sr_timeline *timeline, const char *name) {
    const struct sr_timeline_symbol *symbol = sr_timeline_find_symbol(timeline, name);
    return symbol == NULL ? 0 : symbol->address;
}

bool sr_timeline_has_tasks(const struct sr_timeline *timeline) {
    return sr_timeline_symbol(timeline, "asyncio.offsets") != 0 ||
           sr_timeline_symbol(timeline, "asyncio.task_set") != 0;
}
