#include <string.h>

#include "comparison.h"

struct sr_slice name_in_case(const struct side *side, uint32_t code) {
    const struct sr_truth *truth = &side->timeline->truth;
    struct sr_slice name = sr_truth_text(truth, truth->codes.items[code].name);
    if (side->timeline->recording == NULL ? truth->codes.items[code].loop
                                          : sr_slice_is(name, "in_loop"))
        return sr_slice_of("loop");
    bool is_base = name.length > 7 && (strncmp(name.bytes, "thread_", 7) == 0 ||
                                       strncmp(name.bytes, "greenle", 7) == 0);
    for (size_t i = 0; i < side->outline->lives.count && !is_base; i++)
        if (sr_slice_equal(name, sr_text_slice(&side->outline->lives.items[i].name)))
            return name;
    return sr_slice_of("");
}

static const struct sr_true_stack *stack_at(const struct sr_strand *strand, sr_instant instant) {
    size_t count;
    const struct sr_true_stack *stacks =
        sr_strand_stacks_in(strand, (struct sr_period){instant, instant}, &count);
    return count == 0 ? NULL : &stacks[count - 1];
}

static void describe_frames(const struct side *side, uint32_t leaf, struct sr_text *text) {
    const struct sr_true_frame *frames = side->timeline->truth.frames.items;
    bool any = false, native = false;
    for (; leaf != SR_NO_INDEX; leaf = frames[leaf].caller) {
        if (frames[leaf].code == SR_NO_INDEX) {
            native = any && !side->calls_may_differ;
            continue;
        }
        struct sr_slice name = name_in_case(side, frames[leaf].code);
        if (name.length == 0)
            continue;
        sr_text_printf(text, " %s%.*s", native ? "<native> " : "", SR_SLICE_ARGS(name));
        any = true;
        native = false;
    }
}

static void describe_parent(const struct side *side, const struct sr_strand *child, uint64_t parent,
                            sr_instant instant, struct sr_text *text) {
    const struct sr_truth *truth = &side->timeline->truth;
    for (size_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        if (strand->kind == child->kind && strand->id == parent && stack_at(strand, instant)) {
            sr_text_printf(text, ", under");
            describe_frames(side, stack_at(strand, instant)->leaf, text);
        }
    }
}

static int compare_lines(const void *left, const void *right) {
    return strcmp(sr_text_string(left), sr_text_string(right));
}

void describe_stacks(const struct side *side, sr_instant instant, struct sr_text *text) {
    static const char *const kinds[] = {"thread", "task", "greenlet"};
    const struct sr_truth *truth = &side->timeline->truth;
    struct sr_text *lines = sr_alloc((truth->strands.count + 1) * sizeof *lines);
    for (size_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        const struct sr_true_stack *stack = stack_at(strand, instant);
        if (stack != NULL)
            describe_frames(side, stack->leaf, &lines[i]);
        if (stack == NULL || lines[i].length == 0)
            continue;
        sr_text_printf(&lines[i], " in a %s of %s interpreter", kinds[strand->kind],
                       strand->interpreter == 0 ? "the main" : "another");
        describe_parent(side, strand, stack->parent, instant, &lines[i]);
        sr_text_printf(&lines[i], "\n");
    }
    qsort(lines, truth->strands.count, sizeof *lines, compare_lines);
    sr_text_clear(text);
    for (size_t i = 0; i < truth->strands.count; i++) {
        sr_text_printf(text, "%s", sr_text_string(&lines[i]));
        sr_text_release(&lines[i]);
    }
    free(lines);
}
