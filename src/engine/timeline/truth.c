#include "engine/timeline/truth.h"

void sr_truth_clear(struct sr_truth *truth) {
    sr_text_clear(&truth->text);
    truth->codes.count = 0;
    truth->frames.count = 0;
    for (size_t i = 0; i < truth->strands.count; i++) {
        SR_SHED(truth->strands.items[i].stacks);
        SR_SHED(truth->strands.items[i].operations);
    }
    truth->strands.count = 0;
    truth->list_operations.count = 0;
    truth->other_parents.count = 0;
}

void sr_truth_release(struct sr_truth *truth) {
    /* Slots past the count keep their arrays for reuse. */
    for (size_t i = 0; i < truth->strands.capacity; i++) {
        SR_RELEASE(truth->strands.items[i].stacks);
        SR_RELEASE(truth->strands.items[i].operations);
    }
    sr_text_release(&truth->text);
    SR_RELEASE(truth->codes);
    SR_RELEASE(truth->frames);
    SR_RELEASE(truth->strands);
    SR_RELEASE(truth->list_operations);
    SR_RELEASE(truth->other_parents);
}

struct sr_true_text sr_truth_add_text(struct sr_truth *truth, struct sr_slice text) {
    struct sr_true_text added = {(uint32_t)truth->text.length, (uint32_t)text.length};
    sr_text_append(&truth->text, text.bytes, text.length);
    return added;
}

struct sr_slice sr_truth_text(const struct sr_truth *truth, struct sr_true_text text) {
    return (struct sr_slice){sr_text_string(&truth->text) + text.offset, text.length};
}

uint32_t sr_truth_add_frame(struct sr_truth *truth, struct sr_true_frame frame) {
    *SR_PUSH(truth->frames) = frame;
    return (uint32_t)truth->frames.count - 1;
}

uint32_t sr_truth_add_native(struct sr_truth *truth, uint32_t caller) {
    if (caller == SR_NO_INDEX || truth->frames.items[caller].code == SR_NO_INDEX)
        return caller;
    return sr_truth_add_frame(truth, (struct sr_true_frame){caller, SR_NO_INDEX, 0, SR_NO_INDEX});
}

uint32_t sr_truth_add_strand(struct sr_truth *truth, enum sr_strand_kind kind, uint64_t id) {
    struct sr_strand *strand = SR_PUSH(truth->strands);
    *strand = (struct sr_strand){
        .kind = kind, .id = id, .stacks = strand->stacks, .operations = strand->operations};
    strand->stacks.count = 0;
    strand->operations.count = 0;
    return (uint32_t)truth->strands.count - 1;
}

void sr_strand_begin(struct sr_strand *strand, sr_instant now) {
    *SR_PUSH(strand->operations) = (struct sr_period){now, SR_FOREVER};
}

void sr_strand_set_stack(struct sr_strand *strand, uint32_t leaf) {
    if (strand->stacks.count > 0 && SR_LAST(strand->stacks).period.last == SR_FOREVER &&
        SR_LAST(strand->stacks).leaf == leaf && SR_LAST(strand->stacks).parent == strand->parent)
        return;
    sr_instant first = SR_LAST(strand->operations).first + 1;
    *SR_PUSH(strand->stacks) = (struct sr_true_stack){{first, SR_FOREVER}, leaf, strand->parent};
}

/* Closes the open stacks but the last `kept`, and drops those that were never true. */
static void end_operation(struct sr_strand *strand, sr_instant now, size_t kept) {
    struct sr_true_stack *stacks = strand->stacks.items;
    size_t count = strand->stacks.count;
    size_t open = count;
    while (open > 0 && stacks[open - 1].period.last == SR_FOREVER)
        open--;
    strand->stacks.count = open;
    for (size_t i = open; i < count; i++) {
        struct sr_true_stack stack = stacks[i];
        if (i + kept >= count)
            stack.period.first = SR_MIN(stack.period.first, now);
        else if (stack.period.first < now)
            stack.period.last = now - 1;
        else
            continue;
        stacks[strand->stacks.count++] = stack;
    }
    SR_LAST(strand->operations).last = now;
    if (SR_LAST(strand->operations).first == now)
        strand->operations.count--;
}

void sr_strand_end(struct sr_strand *strand, sr_instant now) {
    end_operation(strand, now, 1);
}

void sr_strand_end_and_vanish(struct sr_strand *strand, sr_instant now) {
    end_operation(strand, now, 0);
}

const struct sr_true_stack *sr_strand_stacks_in(const struct sr_strand *strand,
                                                struct sr_period window, size_t *count) {
    const struct sr_true_stack *stacks = strand->stacks.items;
    size_t low = 0;
    for (size_t high = strand->stacks.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (stacks[middle].period.last < window.first)
            low = middle + 1;
        else
            high = middle;
    }
    *count = 0;
    while (low + *count < strand->stacks.count && stacks[low + *count].period.first <= window.last)
        ++*count;
    return *count == 0 ? NULL : &stacks[low];
}

uint32_t sr_truth_find_loop(const struct sr_truth *truth, uint32_t leaf) {
    const struct sr_true_frame *frames = truth->frames.items;
    while (leaf != SR_NO_INDEX &&
           (frames[leaf].code == SR_NO_INDEX || !truth->codes.items[frames[leaf].code].loop))
        leaf = frames[leaf].caller;
    return leaf;
}

bool sr_operations_touch(const struct sr_period *operations, size_t count,
                         struct sr_period window) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (operations[middle].last <= window.first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && operations[low].first < window.last;
}
