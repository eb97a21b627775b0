#include "cpython/model/corruption.h"

#include "cpython/model/action_log.h"

static const char no_object[] = "no object of that kind is alive";

static const struct sr_object *find_living(const struct sr_timeline *timeline, uint64_t kind,
                                           uint64_t nth) {
    for (;;) {
        uint64_t seen = 0;
        for (size_t i = timeline->objects.count; i > 0; i--) {
            const struct sr_object *object = &timeline->objects.items[i - 1];
            if (object->kind == kind && object->life.last == SR_FOREVER && ++seen == nth)
                return object;
        }
        if (seen == 0)
            return NULL;
        nth = (nth - 1) % seen + 1;
    }
}

static size_t index_of(const struct sr_model *model, const struct sr_object *object) {
    return object == NULL ? SR_NO_INDEX : (size_t)(object - model->timeline->objects.items);
}

/* The event writes in `object`, and its value leads to `base`. Either may be null. */
static const char *corrupt(struct sr_model *model, struct sr_event event,
                           const struct sr_object *object, const struct sr_object *base) {
    sr_note_action(model, SR_DO_POKE, index_of(model, object), index_of(model, base));
    if (event.size < sizeof event.value)
        event.value &= (UINT64_C(1) << event.size * 8) - 1;
    sr_put_event(model, event);
    model->timeline->corrupt = true;
    return NULL;
}

const char *sr_step_poke(struct sr_model *model, const struct sr_step *step) {
    const struct sr_timeline *timeline = model->timeline;
    enum sr_field field = (enum sr_field)step->operands[SR_POKE_FIELD];
    uint64_t base = step->operands[SR_POKE_BASE];
    struct sr_event event = {.value = step->operands[SR_POKE_ADD],
                             .kind = base == SR_BASE_OLD ? SR_EVENT_ADD : SR_EVENT_STORE};
    const struct sr_object *target = NULL;
    if (base >= SR_BASE_OBJECT) {
        target = find_living(timeline, base - SR_BASE_OBJECT + 1, step->operands[SR_POKE_BASE_NTH]);
        if (target == NULL)
            return no_object;
        event.value += target->address;
    }
    if (!sr_has(model, field))
        return "this build has no such field";
    if (sr_fields[field].width == 0) {
        if (model->layout->debug_slot[field] == SR_ABSENT)
            return "this build does not keep that value in memory";
        event.address = timeline->runtime + model->layout->debug_slot[field];
        event.size = SR_WORD;
        return corrupt(model, event, NULL, target);
    }
    const struct sr_object *object =
        find_living(timeline, sr_fields[field].kind, step->operands[SR_POKE_NTH]);
    if (object == NULL)
        return no_object;
    event.address = object->address + sr_at(model, field);
    event.size = sr_fields[field].width;
    event.field = (uint16_t)field;
    return corrupt(model, event, object, target);
}

const char *sr_step_smash(struct sr_model *model, const struct sr_step *step) {
    const struct sr_object *object =
        find_living(model->timeline, step->operands[SR_SMASH_KIND], step->operands[SR_SMASH_NTH]);
    if (object == NULL)
        return no_object;
    uint64_t offset = step->operands[SR_SMASH_OFFSET] % object->size;
    uint64_t size = SR_MIN(step->operands[SR_SMASH_BYTES], object->size - offset);
    return corrupt(model,
                   (struct sr_event){object->address + offset, step->operands[SR_SMASH_VALUE],
                                     .size = (uint32_t)size},
                   object, NULL);
}
