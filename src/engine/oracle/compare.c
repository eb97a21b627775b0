#include "engine/oracle/compare.h"

#include <string.h>

static bool omits(const struct sr_comparison *comparison, enum sr_omission omission) {
    return (comparison->dialect->omits & omission) != 0;
}

void sr_comparison_load(struct sr_comparison *comparison, const struct sr_answer_stack *reported) {
    const struct sr_answer_frame *frames = &comparison->answer->frames[reported->first_frame];
    uint32_t python_frames = 0;
    comparison->reported = reported;
    comparison->frames.count = 0;
    for (uint32_t i = 0; i < reported->frame_count; i++) {
        if (frames[i].native &&
            (omits(comparison, SR_OMITS_NATIVE) || (i > 0 && frames[i - 1].native)))
            continue;
        python_frames += !frames[i].native;
        *SR_PUSH(comparison->frames) = i;
    }
    if (comparison->frames.count > 0 && frames[SR_LAST(comparison->frames)].native)
        comparison->frames.count--;
    uint32_t max_frames = comparison->dialect->max_frames;
    comparison->may_go_on = reported->cut || (max_frames != 0 && python_frames >= max_frames);
}

const struct sr_answer_frame *sr_reported_frame(const struct sr_comparison *comparison,
                                                size_t position) {
    return &comparison->answer
                ->frames[comparison->reported->first_frame + comparison->frames.items[position]];
}

uint32_t sr_shown_true_frame(const struct sr_comparison *comparison, uint32_t frame) {
    const struct sr_true_frame *frames = comparison->truth->frames.items;
    while (frame != SR_NO_INDEX && frames[frame].code == SR_NO_INDEX &&
           omits(comparison, SR_OMITS_NATIVE))
        frame = frames[frame].caller;
    return frame;
}

struct sr_slice sr_promised_text(const struct sr_comparison *comparison, struct sr_slice text) {
    size_t limit = comparison->dialect->max_string;
    if (limit == 0 || text.length <= limit)
        return text;
    while (limit > 0 && ((uint8_t)text.bytes[limit] & 0xc0) == 0x80) /* inside a character */
        limit--;
    return (struct sr_slice){text.bytes, limit};
}

struct sr_slice sr_true_name(const struct sr_comparison *comparison,
                             const struct sr_true_code *code) {
    return sr_truth_text(comparison->truth,
                         omits(comparison, SR_OMITS_QUALIFIERS) ? code->name : code->qualname);
}

bool sr_lines_agree(const struct sr_comparison *comparison, int32_t reported, int32_t true_line) {
    return omits(comparison, SR_OMITS_LINES) || reported == true_line ||
           (reported <= 0 && true_line <= 0);
}

/* The truth has U+FFFD for a lone surrogate. UTF-8 has no right form for one, so a profiler may put
 * any text in its place, such as "?" or an escape. */
static bool agrees_around_surrogates(const struct sr_comparison *comparison,
                                     struct sr_slice reported, struct sr_slice true_text) {
    static const char mark[] = "\ufffd";
    const char *end = true_text.bytes + true_text.length, *tail = NULL;
    const char *first = memmem(true_text.bytes, true_text.length, mark, strlen(mark));
    if (first == NULL)
        return false;
    for (const char *at = first; at != NULL;
         at = memmem(tail, (size_t)(end - tail), mark, strlen(mark)))
        tail = at + strlen(mark);
    bool may_be_cut = sr_promised_text(comparison, true_text).length < true_text.length;
    size_t head = (size_t)(first - true_text.bytes), rest = may_be_cut ? 0 : (size_t)(end - tail);
    return reported.length >= head + rest && memcmp(reported.bytes, true_text.bytes, head) == 0 &&
           memcmp(reported.bytes + reported.length - rest, tail, rest) == 0 &&
           sr_utf8_valid(reported);
}

bool sr_texts_agree(const struct sr_comparison *comparison, struct sr_answer_text reported,
                    struct sr_slice true_text) {
    struct sr_slice text = sr_answer_slice(comparison->answer, reported), expected = true_text;
    if (text.length >= sr_promised_text(comparison, true_text).length)
        expected.length = SR_MIN(expected.length, text.length);
    return sr_slice_equal(text, expected) || agrees_around_surrogates(comparison, text, true_text);
}

bool sr_loop_marks_agree(const struct sr_comparison *comparison, bool reported, bool truly) {
    return reported == truly || (comparison->dialect->shows & SR_SHOWS_LOOPS) == 0;
}

static bool frames_agree(const struct sr_comparison *comparison,
                         const struct sr_answer_frame *reported,
                         const struct sr_true_frame *frame) {
    if (reported->native || frame->code == SR_NO_INDEX)
        return reported->native && frame->code == SR_NO_INDEX;
    const struct sr_true_code *code = &comparison->truth->codes.items[frame->code];
    return sr_lines_agree(comparison, reported->line, frame->line) &&
           sr_loop_marks_agree(comparison, reported->loop, code->loop) &&
           sr_texts_agree(comparison, reported->name, sr_true_name(comparison, code)) &&
           sr_texts_agree(comparison, reported->file, sr_truth_text(comparison->truth, code->file));
}

size_t sr_count_agreement(const struct sr_comparison *comparison, uint32_t true_leaf, bool *exact) {
    const struct sr_true_frame *frames = comparison->truth->frames.items;
    uint32_t frame = sr_shown_true_frame(comparison, true_leaf);
    size_t count = 0;
    for (; count < comparison->frames.count && frame != SR_NO_INDEX &&
           frames_agree(comparison, sr_reported_frame(comparison, count), &frames[frame]);
         count++)
        frame = sr_shown_true_frame(comparison, frames[frame].caller);
    *exact = count == comparison->frames.count && (frame == SR_NO_INDEX || comparison->may_go_on);
    return count;
}
