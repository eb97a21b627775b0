#include "report/cause.h"

#include <inttypes.h>
#include <string.h>

#include "report/accesses.h"

static void go_to(struct sr_target_view *view, const struct sr_moments *moments,
                  const struct sr_moment *end) {
    sr_target_view_rewind(view);
    for (const struct sr_moment *moment = moments->list.items; moment <= end; moment++)
        sr_target_view_pass(view, moment);
}

static void say_which_read(const struct sr_target_view *view, struct sr_text *text,
                           const struct sr_access *access) {
    sr_text_printf(text, "%s %" PRIu32, access->write ? "Write" : "Read", access->nth);
    if (access->sample != view->source->outcome->samples)
        sr_text_printf(text, " of sample %" PRIu32, access->sample);
}

/* "the frame of f", but "chunk 1". */
static void say_the_object(struct sr_target_view *view, struct sr_text *text,
                           const struct sr_object *object) {
    struct sr_text name = {0};
    if (object != NULL)
        sr_say_object(view, &name, object);
    else
        sr_text_printf(&name, "memory that holds no object");
    bool needs_article = strstr(name.bytes, " of ") != NULL || strstr(name.bytes, " frame") != NULL;
    sr_text_printf(text, "%s%s", needs_article ? "the " : "", name.bytes);
    sr_text_release(&name);
}

static void say_place(struct sr_target_view *view, struct sr_text *text, struct sr_place place) {
    say_the_object(view, text, place.object);
    if (place.field != SR_NO_FIELD) {
        sr_text_printf(text, " with ");
        sr_say_field(view, text, place);
    }
}

static struct sr_place find_place(struct sr_target_view *view, const struct sr_blame *blame) {
    struct sr_place place = sr_place_at(view, blame->address);
    if (blame->whole_object)
        place.field = SR_NO_FIELD;
    return place;
}

static void say_what_changed(struct sr_target_view *view, struct sr_text *text,
                             const struct sr_blame *blame, struct sr_place before) {
    const struct sr_event *event = &view->timeline->events.items[blame->event];
    sr_memory_advance(view->memory, blame->event + 1);
    struct sr_place after = find_place(view, blame);
    sr_say_strand(view, text, event->strand);
    if (after.object != before.object) {
        sr_text_printf(text, " reused that address for ");
        say_place(view, text, after);
    } else if (after.field != SR_NO_FIELD) {
        sr_text_printf(text, " set it to ");
        sr_say_value(view, text, after.field, after.value);
    } else {
        sr_text_printf(text, " overwrote it");
    }
}

static void say_pair(struct sr_target_view *view, struct sr_text *text,
                     const struct sr_blame *blame) {
    struct sr_place before = find_place(view, blame);
    sr_text_printf(text, " saw ");
    say_place(view, text, before);
    if (blame->kind == SR_BLAME_POKED) {
        sr_text_printf(text, ", which the case had corrupted.");
        return;
    }
    if (blame->kind == SR_BLAME_MISREAD) {
        sr_text_printf(text, ", on a still target. The finding depends on %s.",
                       before.field != SR_NO_FIELD ? "that value" : "its contents");
        return;
    }
    if (blame->kind == SR_BLAME_SEEN) {
        sr_text_printf(text, ", which ");
        sr_say_strand(view, text, view->timeline->events.items[blame->event].strand);
        sr_text_printf(text, blame->event < view->source->outcome->circumstances.window.first
                                 ? " had just changed, in the middle of an operation."
                                 : " had changed since the sample began.");
        return;
    }
    if (blame->kind == SR_BLAME_EARLY)
        sr_text_printf(text, ", in the middle of an operation. It was only after the sample that ");
    else
        sr_text_printf(text, ". Then ");
    say_what_changed(view, text, blame, before);
    if (blame->kind == SR_BLAME_OUTDATED)
        sr_text_printf(text, ", before the sample had ended.");
    else if (blame->kind == SR_BLAME_CACHED && blame->proven)
        sr_text_printf(text, ". Sample %" PRIu32 " still relies on the old contents.",
                       view->source->outcome->samples);
    else
        sr_text_printf(text, ".");
}

void sr_say_cause(struct sr_target_view *view, struct sr_text *text,
                  const struct sr_moments *moments, const struct sr_blame *blame) {
    if (blame->kind == SR_BLAME_NONE) {
        if (sr_outcome_lost_last_sample(view->source->outcome))
            sr_text_printf(
                text,
                "Unknown: the last sample is past the end of the trace. Shrink the case first.");
        else
            sr_text_printf(text, "The unwinder read nothing.");
        return;
    }
    const struct sr_access *access = blame->read->access;
    if (blame->kind == SR_BLAME_MISREAD && !blame->proven) {
        sr_text_printf(text,
                       blame->when_still == SR_UNTRIED ? "No experiment on it could be finished."
                       : blame->when_still == SR_STAYS
                           ? "No race was found: a still target gives this too, with cold caches."
                           : "It needs a race or an earlier sample, but no one store decides it.");
        return;
    }
    say_which_read(view, text, access);
    go_to(view, moments, blame->read);
    if (blame->kind != SR_BLAME_FAULT) {
        say_pair(view, text, blame);
    } else if (sr_died_in_copy(view, access)) {
        sr_text_printf(text, " asked for more bytes than its buffer holds.");
    } else if (access->ended) {
        sr_text_printf(text, " failed because the process had ended, and so did every later one.");
    } else if (access->copied == 0) {
        sr_text_printf(text, " failed, and left its buffer as it was.");
    } else {
        sr_text_printf(text,
                       " copied only %" PRIu32 " of %" PRIu32
                       " bytes, and left the rest of its buffer as it was.",
                       access->copied, access->length);
    }
    if (blame->kind == SR_BLAME_FAULT && blame->event != SR_NO_INDEX)
        sr_text_printf(text, " The target had unmapped that memory.");
}

enum sr_field sr_guilty_field(struct sr_target_view *view, const struct sr_moments *moments,
                              const struct sr_blame *blame) {
    if (!blame->proven || blame->read == NULL || blame->kind == SR_BLAME_FAULT)
        return SR_NO_FIELD;
    go_to(view, moments, blame->read);
    return find_place(view, blame).field;
}

void sr_say_release_cause(struct sr_text *text, uint32_t built_for, const struct sr_layout *own,
                          const struct sr_layout *target) {
    enum { MOST_NAMED = 4 };
    struct sr_layout headers = *own;
    unsigned moved = 0;
    headers.version = built_for;
    sr_text_clear(text);
    sr_text_printf(text,
                   "The unwinder was built for Python %s, and this case is clean there. In %s",
                   sr_layout_release(&headers).text, sr_layout_release(target).text);
    /* Members before sizes, which seldom matter. */
    for (unsigned i = 0; i < 2 * SR_FIELD_COUNT; i++) {
        enum sr_field field = i % SR_FIELD_COUNT;
        if ((sr_fields[field].width == 0) != (i >= SR_FIELD_COUNT) ||
            own->at[field] == target->at[field] || !sr_layout_has(own, field) ||
            moved++ >= MOST_NAMED)
            continue;
        sr_text_printf(text, "%s %s is ", moved > 1 ? "," : "", sr_fields[field].name);
        if (sr_layout_has(target, field))
            sr_text_printf(text, "%" PRId32 " (not %" PRId32 ")", target->at[field],
                           own->at[field]);
        else
            sr_text_printf(text, "absent");
    }
    if (moved > MOST_NAMED)
        sr_text_printf(text, ", and %u more differ", moved - MOST_NAMED);
    sr_text_printf(text, "%s.", moved == 0 ? " the layout has more fields" : "");
}
