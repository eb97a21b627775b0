#include "cpython/program/pokes.h"

#include <string.h>

#include "engine/timeline/edit.h"

static struct sr_slice name_of_code(const struct sr_timeline *timeline,
                                    const struct sr_object *object) {
    const struct sr_truth *truth = &timeline->truth;
    if (object->code == SR_NO_INDEX)
        return sr_slice_of("");
    return sr_truth_text(truth, truth->codes.items[object->code].name);
}

static bool is_like(const struct sr_timeline *timeline, const struct sr_object *object,
                    enum sr_kind kind, const struct sr_slice *name, sr_instant now) {
    return object->kind == kind && sr_period_holds(object->life, now) &&
           (name == NULL || sr_slice_equal(name_of_code(timeline, object), *name));
}

/* The one with `newer` such objects after it, or else the oldest. */
static const struct sr_object *find_ranked(const struct sr_timeline *timeline, enum sr_kind kind,
                                           const struct sr_slice *name, size_t newer,
                                           sr_instant now) {
    const struct sr_object *found = NULL;
    for (size_t i = timeline->objects.count, seen = 0; i-- > 0 && seen <= newer;) {
        if (is_like(timeline, &timeline->objects.items[i], kind, name, now)) {
            found = &timeline->objects.items[i];
            seen++;
        }
    }
    return found;
}

/* A real process has more objects, so the count goes by those of the same function. */
static const struct sr_object *find_counterpart(const struct sr_real_run *run, uint32_t index,
                                                sr_instant modelled_now, sr_instant now) {
    const struct sr_timeline *model = &run->program.modelled, *real = &run->recording.timeline;
    const struct sr_object *object = &model->objects.items[index];
    struct sr_slice name = name_of_code(model, object);
    size_t newer = 0;
    for (size_t i = index + 1; i < model->objects.count; i++)
        newer += is_like(model, &model->objects.items[i], object->kind, &name, modelled_now);
    const struct sr_object *found = find_ranked(real, object->kind, &name, newer, now);
    return found != NULL ? found : find_ranked(real, object->kind, NULL, newer, now);
}

static bool translate_poke(const struct sr_real_run *run, const struct sr_action *poke,
                           sr_instant now, struct sr_event *event) {
    const struct sr_timeline *model = &run->program.modelled;
    *event = model->events.items[poke->instant];
    event->strand = SR_NO_INDEX;
    if (poke->manner != SR_NO_INDEX) {
        const struct sr_object *base = find_counterpart(run, poke->manner, poke->instant, now);
        if (base == NULL)
            return false;
        event->value += base->address - model->objects.items[poke->manner].address;
        if (event->size < sizeof event->value)
            event->value &= (UINT64_C(1) << event->size * 8) - 1;
    }
    if (poke->subject == SR_NO_INDEX) {
        event->address += run->recording.timeline.runtime - model->runtime;
        return true;
    }
    const struct sr_object *object = find_counterpart(run, poke->subject, poke->instant, now);
    if (object == NULL)
        return false;
    uint64_t offset = event->address - model->objects.items[poke->subject].address;
    event->address =
        object->address + (event->field != SR_NO_FIELD ? offset : offset % object->size);
    return true;
}

const struct sr_action *sr_apply_pokes(struct sr_real_run *run) {
    struct sr_timeline *timeline = &run->recording.timeline;
    sr_instant added = 0;
    for (size_t i = 0; i < run->marks.count; i++) {
        struct sr_real_mark *mark = &run->marks.items[i];
        const struct sr_action *action = &run->program.actions.items[mark->action];
        struct sr_event event;
        mark->instant += added;
        if (mark->statement != SR_NO_INDEX)
            continue;
        if (!translate_poke(run, action, mark->instant, &event))
            return action;
        if (added++ == 0) {
            SR_RESERVE(run->events, timeline->events.count + run->marks.count);
            memcpy(run->events.items, timeline->events.items,
                   timeline->events.count * sizeof event);
            timeline->events.items = run->events.items;
            timeline->events.capacity = run->events.capacity;
        }
        sr_timeline_insert(timeline, mark->instant, event);
        timeline->corrupt = true;
    }
    return NULL;
}
