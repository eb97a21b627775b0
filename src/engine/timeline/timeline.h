/* A target's history: the ordered events that build and change its memory, what lies where, and
 * the true stacks. The model and the recorder write timelines. Everything else reads them. */
#ifndef SR_ENGINE_TIMELINE_TIMELINE_H
#define SR_ENGINE_TIMELINE_TIMELINE_H

#include "engine/timeline/truth.h"
#include "layout/layout.h"

enum { SR_PAGE = 4096 };

enum sr_event_kind {
    SR_EVENT_STORE, /* `value` holds up to 8 bytes; for more it is an offset into `bytes` */
    SR_EVENT_MAP,   /* `size` bytes of zeroed pages, in place of whatever was there */
    SR_EVENT_UNMAP,
    SR_EVENT_ADD, /* adds `value` to the `size` bytes there */
    /* Notes whether the word at `address` equals `value`, for the strand's guarded events. A
     * profiler writes the 3.15 anchor, so what the target does with it is known only at run time.
     */
    SR_EVENT_TEST,
};

struct sr_event {
    uint64_t address;
    uint64_t value;
    uint32_t size;
    uint32_t strand; /* who did it, or SR_NO_INDEX */
    uint16_t field;  /* the enum sr_field that it writes, or SR_NO_FIELD */
    uint8_t kind;    /* enum sr_event_kind */
    bool guarded;    /* does nothing unless the strand's last test held */
};

static inline bool sr_event_is_mapping(const struct sr_event *event) {
    return event->kind == SR_EVENT_MAP || event->kind == SR_EVENT_UNMAP;
}

/* How many bytes from its address the event changes, or for a test looks at. */
static inline uint64_t sr_event_size(const struct sr_event *event) {
    return event->kind == SR_EVENT_TEST ? sizeof event->value : event->size;
}

/* By differences, since an address can be near the top. An empty range overlaps nothing. */
static inline bool sr_ranges_overlap(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size) {
    return (a - b < b_size && a_size > 0) || (b - a < a_size && b_size > 0);
}

/* Names a piece of memory for schedules and stories. A later object may lie in an earlier one. */
struct sr_object {
    uint64_t address;
    uint32_t size;
    enum sr_kind kind;
    uint32_t number; /* counts its kind from 1 */
    uint32_t code;   /* the true code that it is, belongs to or runs, or SR_NO_INDEX */
    struct sr_period life;
};

struct sr_timeline_symbol {
    char name[40];
    uint64_t address;
    struct sr_period life; /* all time, unless a recording saw it come or go */
};

struct sr_range {
    uint64_t address, size;
};

struct sr_recording;

/* All zeros is an empty timeline. */
struct sr_timeline {
    uint64_t revision; /* differs after each sr_timeline_renew or _clear */
    struct sr_layout layout;
    uint64_t runtime; /* the address of _PyRuntime */
    bool corrupt;     /* bytes were poked, so the truth does not hold and only safety is judged */
    sr_instant start; /* the events before it only set the scene; no sample is earlier */
    SR_ARRAY(struct sr_event) events;
    struct sr_text bytes;
    SR_ARRAY(struct sr_object) objects; /* in order of birth */
    uint32_t object_counts[SR_KIND_COUNT];
    SR_ARRAY(struct sr_timeline_symbol) symbols;
    /* The instant at which each step of the case begins. Empty for a recording. */
    SR_ARRAY(sr_instant) step_starts;
    struct sr_truth truth;
    /* Only a cut of a recording has these. The target never stood inside a gap, so no sample starts
     * in one or advances over one. The omissions are pages that the cut has left out. */
    SR_ARRAY(struct sr_period) gaps;
    SR_ARRAY(struct sr_range) omissions;
    /* Borrowed: the process that it was recorded from, for a profiler to point at; or null. */
    const struct sr_recording *recording;
};

/* Gives it a new revision, after a change to events that others may have seen. */
void sr_timeline_renew(struct sr_timeline *timeline);
/* Empties the timeline and keeps its room. */
void sr_timeline_clear(struct sr_timeline *timeline, const struct sr_layout *layout);
void sr_timeline_release(struct sr_timeline *timeline);

/* The last instant, which is "now" while the timeline is being written. */
static inline sr_instant sr_timeline_end(const struct sr_timeline *timeline) {
    return (sr_instant)timeline->events.count;
}

/* Appends a store of any length and returns it, so that the caller can label it. */
struct sr_event *sr_timeline_store(struct sr_timeline *timeline, uint32_t strand, uint64_t address,
                                   const void *bytes, size_t size);
/* The bytes that a store writes. */
const void *sr_event_bytes(const struct sr_timeline *timeline, const struct sr_event *event);

/* Returns the index of an object that is born now. Set its life.last when it dies. */
uint32_t sr_timeline_add_object(struct sr_timeline *timeline, enum sr_kind kind, uint64_t address,
                                size_t size, uint32_t code);

/* The strand of the thread that made the store before this instant. SR_NO_INDEX if that only set
 * the scene. */
uint32_t sr_timeline_thread_before(const struct sr_timeline *timeline, sr_instant instant);

void sr_timeline_add_symbol(struct sr_timeline *timeline, const char *name, uint64_t address);
/* Null and 0 if there is no such symbol. */
const struct sr_timeline_symbol *sr_timeline_find_symbol(const struct sr_timeline *timeline,
                                                         const char *name);
uint64_t sr_timeline_symbol(const struct sr_timeline *timeline, const char *name);
/* Whether it has the symbols that lead to asyncio's tasks. */
bool sr_timeline_has_tasks(const struct sr_timeline *timeline);

#endif
