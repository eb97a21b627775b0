#include "report/experiment.h"

#include <string.h>

#include "report/accesses.h"
#include "report/fields.h"

static uint32_t count_whole_stacks(const struct sr_answer *answer) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < answer->stack_count; i++)
        count += !answer->stacks[i].declined && !answer->stacks[i].cut;
    return count;
}

static bool has_reason(const struct sr_outcome *outcome, const char *reason) {
    for (uint32_t i = 0; i < outcome->finding_count; i++)
        if (strcmp(outcome->findings[i].judgement.reason, reason) == 0)
            return true;
    return false;
}

static enum sr_effect try_experiment(struct sr_experiments *experiments,
                                     const struct sr_experiment *experiment) {
    const struct sr_story_source *source = experiments->view->source;
    const struct sr_judgement *judgement = experiments->judgement;
    bool died = false;
    const struct sr_outcome *outcome = source->experiment(source->context, experiment, &died);
    experiments->outcome = outcome;
    if (outcome == NULL || outcome->samples != experiment->sample)
        return SR_UNTRIED;
    if (died)
        return source->death != SR_EXACT ? SR_STAYS : SR_UNTRIED;
    for (uint32_t i = 0; i < outcome->finding_count; i++) {
        const struct sr_judgement *other = &outcome->findings[i].judgement;
        if (other->verdict == judgement->verdict &&
            (other->verdict >= SR_CRASH ||
             (other->strand == judgement->strand && strcmp(other->reason, judgement->reason) == 0)))
            return SR_STAYS;
    }
    bool alters = false, omits = false;
    for (uint32_t i = 0; i < outcome->finding_count; i++) {
        const struct sr_judgement *other = &outcome->findings[i].judgement;
        alters |= other->strand == judgement->strand || !has_reason(source->outcome, other->reason);
        omits |=
            other->verdict == SR_LOST || other->verdict == SR_ERASED || other->verdict >= SR_CRASH;
    }
    if (judgement->verdict >= SR_CRASH) /* there was no answer to compare with */
        return omits || outcome->answer.partial || outcome->answer.stack_count == 0 ||
                       count_whole_stacks(&outcome->answer) < outcome->answer.stack_count
                   ? SR_DECLINES
                   : SR_GOES;
    if (alters)
        return SR_ALTERS;
    return count_whole_stacks(&outcome->answer) < count_whole_stacks(&source->outcome->answer)
               ? SR_DECLINES
               : SR_GOES;
}

enum sr_effect sr_try_still(struct sr_experiments *experiments, sr_instant instant) {
    return try_experiment(experiments, &(struct sr_experiment){.sample = 1, .still = &instant});
}

enum sr_effect sr_try_patch(struct sr_experiments *experiments) {
    return try_experiment(experiments,
                          &(struct sr_experiment){experiments->view->source->outcome->samples,
                                                  .patch = &experiments->patch});
}

void sr_patch_from_target(struct sr_experiments *experiments, struct sr_range range,
                          sr_instant instant, const struct sr_access *from) {
    struct sr_target_view *view = experiments->view;
    struct sr_patch *patch = &experiments->patch;
    sr_memory_restart(view->memory, view->timeline, instant);
    patch->address = range.address;
    patch->size = (uint32_t)sr_memory_read(view->memory, range.address, patch->bytes,
                                           SR_MIN(range.size, sizeof patch->bytes));
    patch->sample = patch->last_sample = from->sample;
    patch->nth = from->nth;
    patch->last_nth = UINT32_MAX;
}

struct sr_range sr_range_of_value(struct sr_target_view *view, uint64_t address) {
    const struct sr_layout *layout = &view->timeline->layout;
    struct sr_place place = sr_place_at(view, address);
    if (place.object == NULL)
        return (struct sr_range){0};
    if (sr_is_in_list_head(layout, place.object->kind, address - place.object->address))
        return (struct sr_range){address - address % sizeof address, sizeof address};
    if (place.field != SR_NO_FIELD)
        return (struct sr_range){place.object->address + (uint64_t)layout->at[place.field],
                                 sr_fields[place.field].width};
    uint64_t start = sr_contents_offset(layout, place.object->kind);
    if (address - place.object->address < start)
        return (struct sr_range){0};
    return (struct sr_range){place.object->address + start, place.object->size - start};
}
