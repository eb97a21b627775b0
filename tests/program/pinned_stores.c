/* docs/internals/recording.md says which stores are pinned, and why the others are free. */
#include <inttypes.h>
#include <string.h>

#include "comparison.h"

struct reading {
    struct side *side;
    sr_instant start, published;  /* the last store that made new frames visible */
    struct sr_address_map values; /* the last in each field of a new object, plus 1 */
    bool foreign;
    struct sr_text *text;
};

static bool publishes(enum sr_field field) {
    return field == SR_THREAD_CURRENT_FRAME || field == SR_CFRAME_CURRENT_FRAME ||
           field == SR_THREAD_CFRAME;
}

static bool is_pointer(enum sr_field field) {
    return publishes(field) || field == SR_FRAME_PREVIOUS || field == SR_CFRAME_PREVIOUS;
}

static bool is_number(enum sr_field field) {
    return field == SR_FRAME_OWNER || field == SR_FRAME_IS_ENTRY || field == SR_GENERATOR_STATE;
}

static bool is_pinned(enum sr_field field) {
    return is_pointer(field) || is_number(field) || field == SR_FRAME_EXECUTABLE ||
           field == SR_THREAD_TOP || field == SR_THREAD_CHUNK || field == SR_THREAD_LIMIT;
}

static const struct sr_object *object_at(struct reading *reading, uint64_t address,
                                         sr_instant now) {
    return sr_object_lookup_find(&reading->side->lookup, reading->side->timeline, address, now);
}

static void describe_object(struct reading *reading, const struct sr_object *object) {
    sr_text_printf(reading->text, "%s", object == NULL ? "?" : sr_kind_names[object->kind]);
    if (object == NULL || object->code == SR_NO_INDEX)
        return;
    const struct sr_truth *truth = &reading->side->timeline->truth;
    struct sr_slice name = name_in_case(reading->side, object->code);
    struct sr_slice own = sr_truth_text(truth, truth->codes.items[object->code].name);
    reading->foreign |= name.length == 0 && !sr_slice_is(own, "__init__");
    sr_text_printf(reading->text, " %.*s", SR_SLICE_ARGS(name));
}

/* What a new object held before is garbage, which a store may happen to repeat. */
static bool changes_value(struct reading *reading, const struct sr_object *object, uint64_t address,
                          enum sr_field field, uint64_t value) {
    if (object->life.first < reading->start)
        return sr_memory_number(reading->side->memory, address, sr_fields[field].width) != value;
    uint64_t key = (uint64_t)(object - reading->side->timeline->objects.items) << 16 | field;
    bool repeats = sr_address_map_get(&reading->values, key) == value + 1;
    sr_address_map_put(&reading->values, key, value + 1);
    return !repeats;
}

static bool is_visible(struct reading *reading, const struct sr_object *object, enum sr_field field,
                       sr_instant now) {
    const struct side *side = reading->side;
    if (object->kind != SR_KIND_THREAD && object->life.first >= reading->published)
        return false;
    if (now > object->life.last || field != SR_FRAME_EXECUTABLE || object->code == SR_NO_INDEX)
        return now <= object->life.last;
    /* A recording loses a frame that is unlinked, and not yet popped, at a greenlet switch. */
    if ((side->outline->needs & SR_NEEDS_GREENLETS) && (side->outline->needs & SR_NEEDS_FINALIZERS))
        return false;
    /* When a finished generator is freed, and its frame cleared, is up to what refers to it. */
    uint64_t owner = object->address + side->timeline->layout.at[SR_FRAME_OWNER];
    return sr_memory_number(side->memory, owner, 1) != SR_OWNER_GENERATOR;
}

static const struct sr_object *find_target(struct reading *reading, uint64_t address,
                                           sr_instant now) {
    const struct sr_timeline *timeline = reading->side->timeline;
    for (const struct sr_object *object = timeline->objects.items + timeline->objects.count;
         object-- > timeline->objects.items;)
        if (object->address == address && sr_period_holds(object->life, now))
            return object;
    return object_at(reading, address, now);
}

static void note_room(struct reading *reading, uint64_t thread) {
    struct side *side = reading->side;
    const int32_t *at = side->timeline->layout.at;
    if (side->room == UINT64_MAX)
        side->room = sr_memory_number(side->memory, thread + at[SR_THREAD_LIMIT], SR_WORD) -
                     sr_memory_number(side->memory, thread + at[SR_THREAD_TOP], SR_WORD);
}

static void describe_field(struct reading *reading, sr_instant now, uint64_t done, bool *first) {
    const struct sr_timeline *timeline = reading->side->timeline;
    const struct sr_event *event = &timeline->events.items[now];
    const struct sr_object *object = object_at(reading, event->address + done, now);
    if (object == NULL)
        return;
    uint64_t offset = event->address + done - object->address, value = 0;
    enum sr_field field = sr_field_at(&timeline->layout, object->kind, offset);
    if (!is_pinned(field) || offset != (uint64_t)timeline->layout.at[field])
        return;
    memcpy(&value, (const char *)sr_event_bytes(timeline, event) + done,
           SR_MIN((uint64_t)sr_fields[field].width, event->size - done));
    if (!changes_value(reading, object, event->address + done, field, value) ||
        !is_visible(reading, object, field, now))
        return;
    if (field == SR_THREAD_TOP || field == SR_THREAD_CHUNK || field == SR_THREAD_LIMIT)
        note_room(reading, object->address);
    sr_text_printf(reading->text, "%s", *first ? "" : "  and ");
    describe_object(reading, object);
    sr_text_printf(reading->text, ": %s", sr_fields[field].name);
    if (is_number(field) || (is_pointer(field) && value == 0)) {
        sr_text_printf(reading->text, " = %" PRIu64, value);
    } else if (is_pointer(field)) {
        sr_text_printf(reading->text, " = ");
        describe_object(reading, find_target(reading, value, now));
    }
    sr_text_printf(reading->text, "\n");
    *first = false;
    if (publishes(field))
        reading->published = now + 1;
}

/* A recording may date an older object to the instant at which a statement starts. */
bool describe_stores(struct side *side, struct sr_period period, struct sr_text *text) {
    sr_instant start = period.first + (side->timeline->recording != NULL);
    struct reading reading = {side, start, start, .text = text};
    sr_text_clear(text);
    side->room = UINT64_MAX;
    for (sr_instant now = period.first; now < period.last && !reading.foreign; now++) {
        const struct sr_event *event = &side->timeline->events.items[now];
        bool first = true;
        sr_memory_advance(side->memory, now);
        if (event->kind == SR_EVENT_TEST) {
            sr_text_printf(text, "the anchor is compared\n");
        } else if (event->kind == SR_EVENT_STORE && !event->guarded) {
            for (uint64_t done = 0; done < event->size; done++)
                describe_field(&reading, now, done, &first);
        }
    }
    sr_address_map_release(&reading.values);
    return !reading.foreign;
}
