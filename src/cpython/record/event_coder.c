/* An event is a tag, the members that the tag says are unusual, its address and its value. The
 * address is a difference from the last one in its region of memory, such as the C stack. The value
 * is a difference from the last one stored there, since most stores count references. */
#include "cpython/record/event_coder.h"

enum {
    REGION_BITS = 20,
    REGIONS = 8,
    REMEMBERED_VALUES = 1 << 14,
    /* The low bits of a tag are the region. The common tags fit in one byte. */
    HAS_SIZE = 1 << 3, /* it is not a word */
    HAS_FIELD = 1 << 4,
    HAS_STRAND = 1 << 5, /* it is not the last event's */
    IS_GUARDED = 1 << 6,
    KIND_SHIFT = 7,
};

struct event_history {
    uint64_t addresses[REGIONS];
    uint64_t values[REMEMBERED_VALUES];
    uint64_t next_bytes; /* where the last long store's bytes end */
    uint32_t strand;
};

static uint64_t tag_of(const struct event_history *history, const struct sr_event *event) {
    uint64_t region = (event->address >> REGION_BITS) * UINT64_C(0x9e3779b97f4a7c15) >> 61;
    return region | (event->size != SR_WORD ? HAS_SIZE : 0) |
           (event->field != SR_NO_FIELD ? HAS_FIELD : 0) |
           (event->strand != history->strand ? HAS_STRAND : 0) | (event->guarded ? IS_GUARDED : 0) |
           (uint64_t)event->kind << KIND_SHIFT;
}

/* What is too large for its member is cut down to fit, and the recording is then checked. */
static inline __attribute__((always_inline)) struct sr_event
code_event(struct sr_coder *coder, struct event_history *history, struct sr_event event) {
    uint64_t tag = sr_code_number(coder, tag_of(history, &event));
    event.kind = (uint8_t)(tag >> KIND_SHIFT);
    event.guarded = (tag & IS_GUARDED) != 0;
    event.size = tag & HAS_SIZE ? (uint32_t)sr_code_number(coder, event.size) : SR_WORD;
    event.field = tag & HAS_FIELD ? (uint16_t)sr_code_number(coder, event.field) : SR_NO_FIELD;
    if (tag & HAS_STRAND)
        history->strand = (uint32_t)sr_code_number(coder, event.strand);
    event.strand = history->strand;
    uint64_t *address = &history->addresses[tag % REGIONS];
    event.address = *address = sr_code_difference(coder, event.address, *address);
    if (event.kind == SR_EVENT_STORE && event.size > sizeof event.value) {
        event.value = sr_code_difference(coder, event.value, history->next_bytes);
        history->next_bytes = event.value + event.size;
    } else {
        uint64_t *value = &history->values[event.address / SR_WORD % REMEMBERED_VALUES];
        event.value = *value = sr_code_difference(coder, event.value, *value);
    }
    return event;
}

void sr_code_events(struct sr_coder *coder, struct sr_event *events, size_t count) {
    struct event_history *history = sr_alloc(sizeof *history);
    if (coder->output != NULL)
        for (size_t i = 0; i < count; i++)
            code_event(coder, history, events[i]);
    else
        for (size_t i = 0; i < count && coder->fault == NULL; i++)
            events[i] = code_event(coder, history, (struct sr_event){0});
    free(history);
}
