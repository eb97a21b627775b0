#include "engine/oracle/answer.h"

#include <string.h>

#include "base/random.h"

void sr_answer_clear(struct sr_answer *answer) {
    answer->partial = answer->overflowed = answer->has_invalid_text = false;
    answer->stack_count = answer->frame_count = answer->text_length = 0;
    answer->sample++;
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

static bool is_filled(const struct sr_answer *answer, const struct sr_answer_text_slot *slot) {
    return slot->sample == answer->sample && slot->text.length > 0;
}

/* The slot that has this text, or an empty one for it, or null. Texts differ near their ends. */
static struct sr_answer_text_slot *find_slot(struct sr_answer *answer, struct sr_slice text) {
    enum { HASHED_BYTES = 24, PROBES = 16 };
    size_t hashed = SR_MIN(text.length, (size_t)HASHED_BYTES);
    uint64_t hash = sr_hash(text.length, text.bytes + text.length - hashed, hashed);
    for (size_t probe = 0; probe < PROBES; probe++) {
        struct sr_answer_text_slot *slot = &answer->slots[(hash + probe) % SR_ANSWER_TEXT_SLOTS];
        if (!is_filled(answer, slot) || sr_slice_equal(text, sr_answer_slice(answer, slot->text)))
            return slot;
    }
    return NULL;
}

/* A deep stack repeats a few texts, which may be long, so each is kept once. Short ones are not
 * worth the search: every frame that fits could have two. */
static struct sr_answer_text keep_text(struct sr_answer *answer, struct sr_slice text) {
    enum { SHORT = SR_ANSWER_TEXT / SR_ANSWER_FRAMES / 4 };
    struct sr_answer_text_slot *slot = text.length > SHORT ? find_slot(answer, text) : NULL;
    if (slot != NULL && is_filled(answer, slot))
        return slot->text;
    answer->overflowed |= text.length > SR_ANSWER_TEXT - answer->text_length;
    if (answer->overflowed || text.length == 0)
        return (struct sr_answer_text){0};
    struct sr_answer_text kept = {answer->text_length, (uint32_t)text.length};
    memcpy(answer->text + kept.offset, text.bytes, text.length);
    answer->text_length += kept.length;
    answer->has_invalid_text |= !sr_utf8_valid(sr_answer_slice(answer, kept));
    if (slot != NULL)
        *slot = (struct sr_answer_text_slot){kept, answer->sample};
    return kept;
}

void sr_answer_describe(struct sr_answer *answer, uint64_t parent, struct sr_slice name) {
    if (answer->stack_count == 0)
        return;
    struct sr_answer_stack *stack = &answer->stacks[answer->stack_count - 1];
    stack->parent = parent;
    stack->name = keep_text(answer, name);
}

static struct sr_answer_frame *push_frame(struct sr_answer *answer) {
    answer->overflowed |= answer->frame_count == SR_ANSWER_FRAMES;
    if (answer->overflowed || answer->stack_count == 0)
        return NULL;
    answer->stacks[answer->stack_count - 1].frame_count++;
    return &answer->frames[answer->frame_count++];
}

void sr_answer_add_frame(struct sr_answer *answer, struct sr_slice name, struct sr_slice file,
                         int32_t line) {
    struct sr_answer_frame *frame = push_frame(answer);
    if (frame == NULL)
        return;
    *frame = (struct sr_answer_frame){.line = line};
    frame->name = keep_text(answer, name);
    frame->file = keep_text(answer, file);
}

void sr_answer_add_native(struct sr_answer *answer) {
    struct sr_answer_frame *frame = push_frame(answer);
    if (frame != NULL)
        *frame = (struct sr_answer_frame){.native = true};
}
