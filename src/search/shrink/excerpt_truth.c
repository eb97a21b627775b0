#include "search/shrink/excerpt.h"

/* Each array gives, for an index of the whole timeline, the excerpt's plus 1, or 0. */
struct renumbering {
    const struct sr_excerpt *excerpt;
    const struct sr_truth *from;
    struct sr_truth *to;
    uint32_t *codes, *frames, *activations, *strands;
    SR_ARRAY(uint32_t) callers;
};

static bool is_kept(const struct sr_excerpt *excerpt, struct sr_period period) {
    for (size_t i = 0; i < excerpt->periods.count; i++)
        if (sr_periods_overlap(excerpt->periods.items[i].period, period))
            return true;
    return false;
}

static struct sr_period move_period(const struct sr_excerpt *excerpt, struct sr_period period) {
    sr_instant end = SR_LAST(excerpt->periods).period.last;
    return (struct sr_period){sr_excerpt_instant(excerpt, SR_MIN(period.first, end)),
                              sr_excerpt_instant(excerpt, period.last)};
}

static struct sr_true_text copy_text(struct renumbering *numbers, struct sr_true_text text) {
    return sr_truth_add_text(numbers->to, sr_truth_text(numbers->from, text));
}

static uint32_t copy_code(struct renumbering *numbers, uint32_t index) {
    if (index == SR_NO_INDEX)
        return index;
    if (numbers->codes[index] == 0) {
        struct sr_true_code code = numbers->from->codes.items[index];
        code.qualname = copy_text(numbers, code.qualname);
        code.name = copy_text(numbers, code.name);
        code.file = copy_text(numbers, code.file);
        code.life = move_period(numbers->excerpt, code.life);
        *SR_PUSH(numbers->to->codes) = code;
        numbers->codes[index] = (uint32_t)numbers->to->codes.count;
    }
    return numbers->codes[index] - 1;
}

static uint32_t copy_stack(struct renumbering *numbers, uint32_t leaf) {
    const struct sr_true_frame *frames = numbers->from->frames.items;
    for (uint32_t i = leaf; i != SR_NO_INDEX && numbers->frames[i] == 0; i = frames[i].caller)
        *SR_PUSH(numbers->callers) = i;
    while (numbers->callers.count > 0) {
        uint32_t index = numbers->callers.items[--numbers->callers.count];
        struct sr_true_frame frame = frames[index];
        numbers->frames[index] = (uint32_t)numbers->to->frames.count + 1;
        frame.code = copy_code(numbers, frame.code);
        if (frame.caller != SR_NO_INDEX)
            frame.caller = numbers->frames[frame.caller] - 1;
        if (frame.activation != SR_NO_INDEX) {
            uint32_t *activation = &numbers->activations[frame.activation];
            *activation = *activation != 0 ? *activation : numbers->frames[index];
            frame.activation = *activation - 1;
        }
        sr_truth_add_frame(numbers->to, frame);
    }
    return leaf == SR_NO_INDEX ? leaf : numbers->frames[leaf] - 1;
}

/* The pointer lasts until the next call. */
static struct sr_strand *copy_strand(struct renumbering *numbers, size_t index) {
    const struct sr_strand *from = &numbers->from->strands.items[index];
    if (numbers->strands[index] == 0) {
        numbers->strands[index] = sr_truth_add_strand(numbers->to, from->kind, from->id) + 1;
        struct sr_strand *to = &SR_LAST(numbers->to->strands);
        to->alias = from->alias;
        to->interpreter = from->interpreter;
        to->name = copy_text(numbers, from->name);
    }
    return &numbers->to->strands.items[numbers->strands[index] - 1];
}

static void copy_history(struct renumbering *numbers, size_t index) {
    const struct sr_excerpt *excerpt = numbers->excerpt;
    const struct sr_strand *from = &numbers->from->strands.items[index];
    for (size_t i = 0; i < from->stacks.count; i++) {
        struct sr_true_stack stack = from->stacks.items[i];
        if (!is_kept(excerpt, stack.period))
            continue;
        stack.period = move_period(excerpt, stack.period);
        stack.leaf = copy_stack(numbers, stack.leaf);
        struct sr_strand *to = copy_strand(numbers, index);
        *SR_PUSH(to->stacks) = stack;
    }
    for (size_t i = 0; i < from->operations.count; i++) {
        if (!is_kept(excerpt, from->operations.items[i]))
            continue;
        struct sr_strand *to = copy_strand(numbers, index);
        *SR_PUSH(to->operations) = move_period(excerpt, from->operations.items[i]);
    }
}

static void copy_lists(struct renumbering *numbers) {
    const struct sr_excerpt *excerpt = numbers->excerpt;
    const struct sr_truth *from = numbers->from;
    for (size_t i = 0; i < from->list_operations.count; i++)
        if (is_kept(excerpt, from->list_operations.items[i]))
            *SR_PUSH(numbers->to->list_operations) =
                move_period(excerpt, from->list_operations.items[i]);
    for (size_t i = 0; i < from->other_parents.count; i++) {
        struct sr_other_parent other = from->other_parents.items[i];
        if (is_kept(excerpt, other.period))
            *SR_PUSH(numbers->to->other_parents) = (struct sr_other_parent){
                other.task, other.parent, move_period(excerpt, other.period)};
    }
}

static void copy_names(struct renumbering *numbers, struct sr_timeline *timeline) {
    const struct sr_excerpt *excerpt = numbers->excerpt;
    const struct sr_timeline *whole = excerpt->whole;
    struct sr_period so_far = {0, SR_LAST(excerpt->periods).period.last};
    /* Code that has been freed tells a stale name from a garbled one. */
    for (uint32_t i = 0; i < whole->truth.codes.count; i++)
        if (sr_periods_overlap(whole->truth.codes.items[i].life, so_far))
            copy_code(numbers, i);
    for (size_t i = 0; i < whole->objects.count; i++) {
        const struct sr_object *object = &whole->objects.items[i];
        if (!is_kept(excerpt, object->life))
            continue;
        sr_timeline_add_object(timeline, object->kind, object->address, object->size,
                               copy_code(numbers, object->code));
        SR_LAST(timeline->objects).life = move_period(excerpt, object->life);
    }
    for (size_t i = 0; i < whole->symbols.count; i++) {
        if (!sr_periods_overlap(whole->symbols.items[i].life, so_far))
            continue;
        *SR_PUSH(timeline->symbols) = whole->symbols.items[i];
        SR_LAST(timeline->symbols).life = move_period(excerpt, whole->symbols.items[i].life);
    }
}

static uint32_t *new_numbers(size_t count) {
    return sr_alloc((count + 1) * sizeof(uint32_t));
}

void sr_excerpt_copy_truth(const struct sr_excerpt *excerpt, struct sr_timeline *timeline) {
    const struct sr_truth *from = &excerpt->whole->truth;
    struct renumbering numbers = {
        .excerpt = excerpt,
        .from = from,
        .to = &timeline->truth,
        .codes = new_numbers(from->codes.count),
        .frames = new_numbers(from->frames.count),
        .activations = new_numbers(from->frames.count),
        .strands = new_numbers(from->strands.count),
    };
    copy_names(&numbers, timeline);
    copy_lists(&numbers);
    for (size_t i = 0; i < from->strands.count; i++)
        copy_history(&numbers, i);
    for (size_t i = 0; i < timeline->events.count; i++) {
        uint32_t *strand = &timeline->events.items[i].strand;
        if (*strand == SR_NO_INDEX)
            continue;
        copy_strand(&numbers, *strand);
        *strand = numbers.strands[*strand] - 1;
    }
    free(numbers.codes);
    free(numbers.frames);
    free(numbers.activations);
    free(numbers.strands);
    SR_RELEASE(numbers.callers);
}
