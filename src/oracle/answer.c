#include "oracle/answer.h"

#include <string.h>

void sr_answer_clear(struct sr_answer *answer) {
    answer->partial = answer->overflowed = false;
    answer->stack_count = answer->frame_count = answer->text_length = 0;
    answer->remark[0] = '\0';
}

void sr_answer_set_remark(struct sr_answer *answer, struct sr_slice remark) {
    size_t length = SR_MIN(remark.length, sizeof answer->remark - 1);
    if (length > 0)
        memcpy(answer->remark, remark.bytes, length);
    answer->remark[length] = '\0';
}

void sr_answer_add_stack(struct sr_answer *answer, enum sr_strand_kind kind, uint64_t id) {
    answer->overflowed |= answer->stack_count == SR_ANSWER_STACKS;
    if (!answer->overflowed)
        answer->stacks[answer->stack_count++] =
            (struct sr_answer_stack){.kind = kind, .id = id, .first_frame = answer->frame_count};
}

/* Deep stacks repeat their text, so text that the frame before also had is kept once. */
static struct sr_answer_text keep_text(struct sr_answer *answer, struct sr_slice text,
                                       struct sr_answer_text before) {
    if (sr_slice_equal(text, sr_answer_slice(answer, before)))
        return before;
    if (text.length > SR_ANSWER_TEXT - answer->text_length) {
        answer->overflowed = true;
        return before;
    }
    struct sr_answer_text kept = {answer->text_length, (uint32_t)text.length};
    if (text.length > 0)
        memcpy(answer->text + kept.offset, text.bytes, text.length);
    answer->text_length += kept.length;
    return kept;
}

void sr_answer_describe(struct sr_answer *answer, uint64_t parent, struct sr_slice name) {
    if (answer->stack_count == 0)
        return;
    struct sr_answer_stack *stack = &answer->stacks[answer->stack_count - 1];
    stack->parent = parent;
    stack->name = keep_text(answer, name, stack->name);
}

static struct sr_answer_frame *push_frame(struct sr_answer *answer) {
    answer->overflowed |= answer->frame_count == SR_ANSWER_FRAMES;
    if (answer->overflowed || answer->stack_count == 0)
        return NULL;
    answer->stacks[answer->stack_count - 1].frame_count++;
    struct sr_answer_frame *frame = &answer->frames[answer->frame_count++];
    *frame = answer->frame_count > 1 ? frame[-1] : (struct sr_answer_frame){0};
    return frame;
}

void sr_answer_add_frame(struct sr_answer *answer, struct sr_slice name, struct sr_slice file,
                         int32_t line) {
    struct sr_answer_frame *frame = push_frame(answer);
    if (frame == NULL)
        return;
    frame->name = keep_text(answer, name, frame->name);
    frame->file = keep_text(answer, file, frame->file);
    frame->line = line;
    frame->native = frame->loop = false;
}

void sr_answer_add_native(struct sr_answer *answer) {
    struct sr_answer_frame *frame = push_frame(answer);
    if (frame != NULL)
        *frame = (struct sr_answer_frame){.native = true};
}
