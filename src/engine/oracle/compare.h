/* A reported stack beside the true ones, as a dialect sees them. Private to src/engine/oracle. */
#ifndef SR_ENGINE_ORACLE_COMPARE_H
#define SR_ENGINE_ORACLE_COMPARE_H

#include <stackrace/adapter.h>

#include "engine/oracle/answer.h"

struct sr_comparison {
    const struct sr_truth *truth;
    const struct sr_answer *answer;
    const struct sr_dialect *dialect;
    struct sr_period window;
    const struct sr_answer_stack *reported;
    /* The reported frames that count, leaf first, as positions in the reported stack. */
    SR_ARRAY(uint32_t) frames;
    /* It is marked cut or has the dialect's full depth, so callers may be missing. */
    bool may_go_on;
    const struct sr_true_stack *stacks; /* the strand's, in the window */
    size_t stack_count;
};

/* Sets `reported`, `frames` and `may_go_on`. */
void sr_comparison_load(struct sr_comparison *comparison, const struct sr_answer_stack *reported);

const struct sr_answer_frame *sr_reported_frame(const struct sr_comparison *comparison,
                                                size_t position);

/* The first frame from `frame` down that the dialect shows, or SR_NO_INDEX. */
uint32_t sr_shown_true_frame(const struct sr_comparison *comparison, uint32_t frame);

/* The part of a text that the dialect promises. */
struct sr_slice sr_promised_text(const struct sr_comparison *comparison, struct sr_slice text);
struct sr_slice sr_true_name(const struct sr_comparison *comparison,
                             const struct sr_true_code *code);
bool sr_texts_agree(const struct sr_comparison *comparison, struct sr_answer_text reported,
                    struct sr_slice true_text);
bool sr_loop_marks_agree(const struct sr_comparison *comparison, bool reported, bool truly);
bool sr_lines_agree(const struct sr_comparison *comparison, int32_t reported, int32_t true_line);

/* How many frames agree with the true stack, from the leaf. *exact says whether that is all. */
size_t sr_count_agreement(const struct sr_comparison *comparison, uint32_t true_leaf, bool *exact);

#endif
