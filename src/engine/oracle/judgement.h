/* The oracle's verdict on one stack or one strand. */
#ifndef SR_ENGINE_ORACLE_JUDGEMENT_H
#define SR_ENGINE_ORACLE_JUDGEMENT_H

#include <stackrace/adapter.h>

#include "engine/oracle/answer.h"

/* The reasons that say which part of a frame is wrong. */
#define SR_NOT_UTF8 "text that is not UTF-8"
#define SR_WRONG_NAME "a wrong name"
#define SR_WRONG_FILE "a wrong file"
#define SR_WRONG_LINE "a line that the frame was never on"

struct sr_judgement {
    enum sr_verdict verdict;
    uint32_t strand;    /* in the truth, or SR_NO_INDEX if there is no such strand */
    uint32_t stack;     /* in the answer, or SR_NO_INDEX if it was not reported */
    uint32_t frame;     /* the first wrong frame of that stack, from its leaf, or SR_NO_INDEX */
    uint32_t true_leaf; /* the true stack that is most like the reported one */
    const char *reason; /* a constant phrase; null for exact */
};

/* The frame of that answer at the judgement's place, or null. */
static inline const struct sr_answer_frame *sr_judged_frame(const struct sr_answer *answer,
                                                            const struct sr_judgement *judgement) {
    if (judgement->stack >= answer->stack_count ||
        judgement->frame >= answer->stacks[judgement->stack].frame_count)
        return NULL;
    return &answer->frames[answer->stacks[judgement->stack].first_frame + judgement->frame];
}

#endif
