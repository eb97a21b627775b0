/* The sentence that says why the guilty pair is guilty. */
#include <inttypes.h>

#include "report/guilt.h"
#include "report/phrases.h"

static void go_to(struct sr_scene *scene, const struct sr_moments *moments,
                  const struct sr_moment *end) {
    sr_scene_rewind(scene);
    for (const struct sr_moment *moment = moments->list.items; moment <= end; moment++)
        sr_scene_pass(scene, moment);
}

static void say_which_read(const struct sr_scene *scene, struct sr_text *text,
                           const struct sr_access *access) {
    sr_text_printf(text, "%s %" PRIu32, access->write ? "Write" : "Read", access->nth);
    if (access->sample != scene->source->outcome->samples)
        sr_text_printf(text, " of sample %" PRIu32, access->sample);
}

static void say_what_it_saw(struct sr_scene *scene, struct sr_text *text,
                            const struct sr_guilt *guilt) {
    const struct sr_event *event = &scene->timeline->events.items[guilt->event];
    const struct sr_object *object = sr_scene_object_at(scene, guilt->address);
    uint64_t start = 0;
    uint64_t value = 0;
    if (event->kind == SR_EVENT_UNMAP && object != NULL) {
        sr_text_printf(text, " copied ");
        sr_say_object(scene, text, object);
        return;
    }
    sr_text_printf(text, " saw ");
    enum sr_field field = sr_say_place(scene, text, guilt->address, &start);
    if (field != SR_NO_FIELD && sr_scene_peek(scene, start, sr_fields[field].width, &value)) {
        sr_text_printf(text, " as ");
        sr_say_value(scene, text, field, value);
    }
}

static void say_what_changed(struct sr_scene *scene, struct sr_text *text,
                             const struct sr_guilt *guilt) {
    const struct sr_event *event = &scene->timeline->events.items[guilt->event];
    const struct sr_object *before = sr_scene_object_at(scene, guilt->address);
    struct sr_text place = {0};
    uint64_t start = 0;
    uint64_t value = 0;
    sr_memory_advance(scene->memory, guilt->event + 1);
    const struct sr_object *after = sr_scene_object_at(scene, guilt->address);
    enum sr_field field = sr_say_place(scene, &place, guilt->address, &start);
    sr_say_strand(scene, text, event->strand);
    if (event->kind == SR_EVENT_UNMAP) {
        sr_text_printf(text, " unmapped it");
    } else if (field != SR_NO_FIELD &&
               sr_scene_peek(scene, start, sr_fields[field].width, &value)) {
        sr_text_printf(text, " set %s to ", after == before ? "it" : sr_text_string(&place));
        sr_say_value(scene, text, field, value);
        if (after != before)
            sr_text_printf(text, ", at the same address");
    } else if (after == before) {
        sr_text_printf(text, " overwrote it");
    } else {
        sr_text_printf(text, " wrote %s over it", sr_text_string(&place));
    }
    sr_text_release(&place);
}

static void say_pair(struct sr_scene *scene, struct sr_text *text, const struct sr_guilt *guilt) {
    say_what_it_saw(scene, text, guilt);
    if (guilt->kind == SR_GUILT_POKED) {
        sr_text_printf(text, ", which the case had corrupted.");
        return;
    }
    if (guilt->kind == SR_GUILT_EARLY)
        sr_text_printf(text, ", in the middle of an operation. Only after the sample ");
    else
        sr_text_printf(text, ". Then ");
    say_what_changed(scene, text, guilt);
    if (guilt->kind == SR_GUILT_OUTDATED)
        sr_text_printf(text, ", and the sample went on.");
    else if (guilt->kind == SR_GUILT_CACHED)
        sr_text_printf(text, ". Sample %" PRIu32 " still relies on the old contents.",
                       scene->source->outcome->samples);
    else
        sr_text_printf(text, ".");
}

void sr_say_cause(struct sr_scene *scene, struct sr_text *text, const struct sr_moments *moments,
                  const struct sr_guilt *guilt) {
    if (guilt->kind == SR_GUILT_NONE) {
        sr_text_printf(text, "The unwinder read nothing.");
        return;
    }
    const struct sr_access *access = guilt->read->access;
    if (guilt->kind == SR_GUILT_MISREAD) {
        sr_text_printf(text, "No race: nothing that the unwinder uses changed under it. Start at "
                             "the marked read.");
        return;
    }
    say_which_read(scene, text, access);
    if (guilt->kind != SR_GUILT_FAULT) {
        go_to(scene, moments, guilt->read);
        say_pair(scene, text, guilt);
    } else if (access->copied == 0) {
        sr_text_printf(text, " failed, and left its buffer as it was.");
    } else {
        sr_text_printf(text,
                       " copied only %" PRIu32 " of %" PRIu32
                       " bytes, and left the rest of its buffer as it was.",
                       access->copied, access->length);
    }
}
