#include "search/instants/reuse.h"

#include "base/random.h"

/* The periods in which each true code is the leaf of a thread's stack, and that is at rest.
 * Inside an operation an unwinder may decline, and would cache nothing. */
struct leaf_periods {
    uint32_t *starts; /* by code: its first position in `periods`; one more ends the last */
    struct sr_period *periods;
};

/* Counts them, and with `periods` set also files them. */
static void pass_over_stacks(struct leaf_periods *leaves, const struct sr_truth *truth) {
    for (size_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        for (size_t j = 0; strand->kind == SR_STRAND_THREAD && j < strand->stacks.count; j++) {
            const struct sr_true_stack *stack = &strand->stacks.items[j];
            uint32_t code =
                stack->leaf == SR_NO_INDEX ? SR_NO_INDEX : truth->frames.items[stack->leaf].code;
            struct sr_period rest = {j > 0 ? stack[-1].period.last : stack->period.first,
                                     j + 1 < strand->stacks.count ? stack[1].period.first
                                                                  : stack->period.last};
            if (code == SR_NO_INDEX || rest.first > rest.last)
                continue;
            if (leaves->periods == NULL)
                leaves->starts[code]++;
            else
                leaves->periods[--leaves->starts[code]] = rest;
        }
    }
}

static int compare_periods(const void *a, const void *b) {
    sr_instant ours = ((const struct sr_period *)a)->first,
               theirs = ((const struct sr_period *)b)->first;
    return (ours > theirs) - (ours < theirs);
}

static struct leaf_periods list_leaf_periods(const struct sr_truth *truth) {
    struct leaf_periods leaves = {sr_alloc((truth->codes.count + 1) * sizeof(uint32_t)), NULL};
    pass_over_stacks(&leaves, truth);
    for (size_t i = 1; i <= truth->codes.count; i++)
        leaves.starts[i] += leaves.starts[i - 1];
    leaves.periods = sr_alloc(leaves.starts[truth->codes.count] * sizeof(struct sr_period));
    pass_over_stacks(&leaves, truth);
    for (size_t i = 0; i < truth->codes.count; i++)
        qsort(leaves.periods + leaves.starts[i], leaves.starts[i + 1] - leaves.starts[i],
              sizeof(struct sr_period), compare_periods);
    return leaves;
}

/* An instant of `within` at which the object's code runs, or else its middle. */
static sr_instant find_use(const struct leaf_periods *leaves, const struct sr_object *object,
                           struct sr_period within) {
    uint32_t first = object->code == SR_NO_INDEX ? 0 : leaves->starts[object->code];
    uint32_t end = object->code == SR_NO_INDEX ? 0 : leaves->starts[object->code + 1];
    uint32_t low = first;
    for (uint32_t high = end; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (leaves->periods[middle].first < within.first)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < end && leaves->periods[low].first <= within.last)
        within = (struct sr_period){leaves->periods[low].first,
                                    SR_MIN(leaves->periods[low].last, within.last)};
    else if (low > first && leaves->periods[low - 1].last >= within.first)
        within.last = SR_MIN(leaves->periods[low - 1].last, within.last);
    return within.first + (within.last - within.first) / 2;
}

/* The newest object so far for each key, by open addressing. */
struct newest_objects {
    uint32_t *slots; /* an object's position plus 1, or 0 */
    size_t mask;
};

/* What a successor shares with the object whose place it takes. A frame lies inside a chunk or a
 * generator, and follows only another frame. */
static uint64_t place_of(const struct sr_object *object) {
    if (object->kind == SR_KIND_TLBC)
        return (uint64_t)object->code << 2 | 2;
    return object->address << 2 | (object->kind == SR_KIND_FRAME);
}

/* Files the object, and returns the one that it follows, or null. */
static const struct sr_object *replace_newest(struct newest_objects newest,
                                              const struct sr_object *objects, uint32_t index) {
    uint64_t place = place_of(&objects[index]);
    size_t slot = sr_mix(place) & newest.mask;
    while (newest.slots[slot] != 0 && place_of(&objects[newest.slots[slot] - 1]) != place)
        slot = (slot + 1) & newest.mask;
    const struct sr_object *old = newest.slots[slot] != 0 ? &objects[newest.slots[slot] - 1] : NULL;
    newest.slots[slot] = index + 1;
    return old;
}

static bool takes_place_of(const struct sr_object *object, const struct sr_object *old) {
    if (object->kind == SR_KIND_TLBC)
        return old->life.first < object->life.first;
    return old->life.last <= object->life.first &&
           (object->kind != SR_KIND_FRAME || object->code != old->code);
}

void sr_reuses_find(sr_reuses *reuses, const struct sr_timeline *timeline) {
    const struct sr_object *objects = timeline->objects.items;
    struct leaf_periods leaves = list_leaf_periods(&timeline->truth);
    struct newest_objects newest = {.mask = 63};
    while (newest.mask < 2 * timeline->objects.count)
        newest.mask = 2 * newest.mask + 1;
    newest.slots = sr_alloc((newest.mask + 1) * sizeof *newest.slots);
    for (uint32_t i = 0; i < timeline->objects.count; i++) {
        const struct sr_object *object = &objects[i], *old = replace_newest(newest, objects, i);
        if (old == NULL || object->life.first <= timeline->start || !takes_place_of(object, old))
            continue;
        struct sr_period before = {SR_MAX(old->life.first, timeline->start),
                                   SR_MIN(old->life.last, object->life.first - 1)};
        struct sr_period after = {object->life.first,
                                  SR_MIN(object->life.last, sr_timeline_end(timeline))};
        if (before.first <= before.last && after.first <= after.last)
            *SR_PUSH(*reuses) =
                (struct sr_reuse){old->kind, object->kind, find_use(&leaves, old, before),
                                  find_use(&leaves, object, after)};
    }
    free(newest.slots);
    free(leaves.starts);
    free(leaves.periods);
}
