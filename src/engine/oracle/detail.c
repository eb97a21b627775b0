#include "engine/oracle/detail.h"

#include <ctype.h>
#include <string.h>

/* Up to the first digit, since what follows is mostly an address. */
static void append_words(struct sr_detail *detail, struct sr_slice words) {
    size_t length = strlen(detail->text);
    bool gap = length > 0;
    for (size_t i = 0; i < words.length && length + 2 < sizeof detail->text; i++) {
        unsigned char byte = (unsigned char)words.bytes[i];
        if (isdigit(byte))
            break;
        if (!isalpha(byte) && byte != '_' && byte != '<' && byte != '>' && byte != '\'') {
            gap = length > 0;
            continue;
        }
        if (gap)
            detail->text[length++] = ' ';
        detail->text[length++] = (char)byte;
        gap = false;
    }
}

/* The interpreter makes up a shim's file: "<shim>", or its name again. */
static bool is_shim_frame(const struct sr_answer *answer, const struct sr_answer_frame *frame) {
    struct sr_slice file = sr_answer_slice(answer, frame->file);
    return sr_slice_is(file, "<shim>") ||
           sr_slice_equal(file, sr_answer_slice(answer, frame->name));
}

struct sr_detail sr_detail_of(const struct sr_judgement *judgement,
                              const struct sr_answer *answer) {
    struct sr_detail detail = {""};
    if (judgement->verdict == SR_LOST || judgement->verdict == SR_DECLINED)
        append_words(&detail, sr_slice_of(answer->remark));
    if (judgement->verdict != SR_PHANTOM || judgement->frame == SR_NO_INDEX)
        return detail;
    const struct sr_answer_frame *frame =
        &answer->frames[answer->stacks[judgement->stack].first_frame + judgement->frame];
    if (frame->native)
        return detail;
    if (!is_shim_frame(answer, frame)) {
        append_words(&detail, sr_slice_of(judgement->frame == 0 ? "the leaf" : "a caller"));
    } else {
        append_words(&detail, sr_slice_of("the shim"));
        append_words(&detail, sr_answer_slice(answer, frame->name));
    }
    return detail;
}
