#include "report/accesses.h"

#include <inttypes.h>

#include "report/fields.h"

/* Two words: a read this narrow is after particular fields. */
enum { NARROW_READ = 16 };

/* Chunks, strings and tables are often read in two parts, and it matters which this is. */
static void say_extent(struct sr_target_view *view, struct sr_text *text,
                       const struct sr_object *object, const struct sr_access *access) {
    const struct sr_layout *layout = &view->timeline->layout;
    uint64_t offset = access->address - object->address;
    if (object->kind == SR_KIND_CHUNK) {
        if (offset + access->length <= (uint64_t)layout->at[SR_CHUNK_SIZE])
            sr_text_printf(text, " header");
        else
            sr_text_printf(text, " body (%" PRIu32 " bytes)", access->length);
    } else if (offset >= sr_contents_offset(layout, object->kind)) {
        sr_text_printf(text, ", ");
        sr_say_count(text, access->length, "byte");
        sr_text_printf(text, " from byte %" PRIu64, offset);
    }
}

/* The name of a frame already says which code it runs, unless it no longer does. */
static bool is_obvious(struct sr_target_view *view, const struct sr_object *object,
                       enum sr_field field, uint64_t value) {
    if (field != SR_FRAME_EXECUTABLE)
        return false;
    const struct sr_object *code = sr_target_view_object_at(view, value);
    return object->code == SR_NO_INDEX ||
           (code != NULL && code->kind == SR_KIND_CODE && code->code == object->code);
}

void sr_say_field(struct sr_target_view *view, struct sr_text *text, struct sr_place place) {
    struct sr_field_notes notes = sr_field_notes(&view->timeline->layout, place.field);
    sr_text_printf(text, notes.number ? "%s " : "%s -> ", notes.word);
    sr_say_value(view, text, place.field, place.value);
}

static void say_fields(struct sr_target_view *view, struct sr_text *text,
                       const struct sr_object *object, const struct sr_moment *moment) {
    const struct sr_layout *layout = &view->timeline->layout;
    uint64_t first = moment->access->address + moment->from_byte;
    uint64_t end = moment->access->address + moment->to_byte;
    bool narrow = moment->access->length <= NARROW_READ;
    for (enum sr_field field = SR_NO_FIELD + 1; field < SR_FIELD_COUNT; field++) {
        uint64_t address = object->address + (uint64_t)layout->at[field];
        struct sr_field_notes notes = sr_field_notes(layout, field);
        uint64_t value = 0;
        if (!sr_layout_has(layout, field) || address < first ||
            address + sr_fields[field].width > end ||
            sr_field_at(layout, object->kind, (uint64_t)layout->at[field]) != field ||
            !sr_target_view_peek(view, address, sr_fields[field].width, &value))
            continue;
        bool notable = notes.mention == SR_MENTION_ALWAYS ||
                       (notes.mention == SR_MENTION_IF_SET && value != 0);
        if (narrow || (notable && !is_obvious(view, object, field, value))) {
            sr_text_printf(text, ", ");
            sr_say_field(view, text, (struct sr_place){object, field, value});
        }
    }
}

bool sr_died_in_copy(struct sr_target_view *view, const struct sr_access *access) {
    const struct sr_outcome *outcome = view->source->outcome;
    uint64_t byte = 0;
    return view->source->death == SR_CRASH && access == &outcome->trace[outcome->trace_count - 1] &&
           access->copied == 0 && !access->faulted &&
           sr_target_view_peek(view, access->address, 1, &byte);
}

static void say_fault(struct sr_target_view *view, struct sr_text *text,
                      const struct sr_moment *moment) {
    const struct sr_access *access = moment->access;
    if (moment->to_byte < access->copied)
        sr_text_printf(text, "; %" PRIu32 " bytes copied so far", moment->to_byte);
    else if (sr_died_in_copy(view, access))
        sr_text_printf(text, "; the copy of %" PRIu32 " bytes CRASHES", access->length);
    else if (access->ended)
        sr_text_printf(text, "; FAILS, the process has ended");
    else if (access->copied == 0 && access->length > 0)
        sr_text_printf(text, access->faulted ? "; FAILS" : "; FAILS, unmapped");
    else if (access->copied < access->length)
        sr_text_printf(text, "; STOPS after %" PRIu32 " of %" PRIu32 " bytes%s", access->copied,
                       access->length, access->faulted ? "" : ", at an unmapped page");
}

/* The object at `focus`, if the read reaches it only by running past its first one. Or null. */
static const struct sr_object *find_neighbour(struct sr_target_view *view,
                                              const struct sr_object *first, uint64_t focus) {
    bool is_own = focus == 0 || (first != NULL && focus - first->address < first->size);
    return is_own ? NULL : sr_target_view_object_at(view, focus);
}

void sr_say_access(struct sr_target_view *view, struct sr_text *text,
                   const struct sr_moment *moment, uint64_t focus) {
    const struct sr_access *access = moment->access;
    const struct sr_object *object = sr_target_view_object_at(view, access->address);
    const struct sr_object *neighbour = find_neighbour(view, object, focus);
    if (moment->from_byte > 0)
        sr_text_printf(text, "the rest of ");
    if (access->address == 0) {
        sr_text_printf(text, "NULL");
    } else if (neighbour != NULL) {
        sr_say_count(text, access->length, "byte");
        sr_text_printf(text, " that take in ");
        sr_say_object(view, text, neighbour);
        say_fields(view, text, neighbour, moment);
    } else if (object == NULL) {
        sr_say_count(text, access->length, "byte");
        sr_text_printf(text, " at %#" PRIx64 ", where no object is", access->address);
    } else {
        sr_say_object(view, text, object);
        say_extent(view, text, object, access);
        say_fields(view, text, object, moment);
    }
    say_fault(view, text, moment);
}

struct sr_place sr_place_at(struct sr_target_view *view, uint64_t address) {
    const struct sr_layout *layout = &view->timeline->layout;
    struct sr_place place = {sr_target_view_object_at(view, address), SR_NO_FIELD, 0};
    if (place.object == NULL)
        return place;
    uint64_t offset = address - place.object->address;
    if (sr_is_in_list_head(layout, place.object->kind, offset) &&
        sr_target_view_peek(view, address - offset % sizeof address, sizeof address, &place.value))
        place.field = SR_NODE_NEXT;
    enum sr_field field = sr_field_at(layout, place.object->kind, offset);
    if (field != SR_NO_FIELD &&
        sr_target_view_peek(view, place.object->address + (uint64_t)layout->at[field],
                            sr_fields[field].width, &place.value))
        place.field = field;
    return place;
}

static void say_mapping(struct sr_target_view *view, struct sr_text *text,
                        const struct sr_event *event) {
    const struct sr_object *object = sr_target_view_object_at(view, event->address);
    if (event->kind == SR_EVENT_UNMAP && object != NULL && object->kind == SR_KIND_CHUNK)
        sr_text_printf(text, "chunk %" PRIu32 " is unmapped", object->number);
    else
        sr_text_printf(text, "%" PRIu32 " bytes are %s", event->size,
                       event->kind == SR_EVENT_MAP ? "mapped" : "unmapped");
}

void sr_say_event(struct sr_target_view *view, struct sr_text *text, uint32_t event,
                  uint64_t focus) {
    const struct sr_event *said = &view->timeline->events.items[event];
    sr_memory_advance(view->memory, event + 1);
    if (said->kind == SR_EVENT_MAP || said->kind == SR_EVENT_UNMAP) {
        say_mapping(view, text, said);
        return;
    }
    uint64_t address = focus != 0 ? focus : said->address;
    struct sr_place place = sr_place_at(view, address);
    if (place.object == NULL) {
        sr_text_printf(text, "%" PRIu32 " bytes are written, where no object is", said->size);
        return;
    }
    sr_say_object(view, text, place.object);
    if (place.field == SR_NO_FIELD || (focus == 0 && said->size > NARROW_READ)) {
        sr_text_printf(text, ": %" PRIu32 " bytes are written", said->size);
        if (said->address > place.object->address)
            sr_text_printf(text, " from byte %" PRIu64, said->address - place.object->address);
        return;
    }
    const char *word = sr_field_notes(&view->timeline->layout, place.field).word;
    if (said->kind == SR_EVENT_TEST)
        sr_text_printf(text, ": %s is tested, and is ", word);
    else
        sr_text_printf(text, ": %s %s ", word, said->guarded ? "is now" : "=");
    sr_say_value(view, text, place.field, place.value);
}
