/* The oracle's verdict on one stack or one strand. */
#ifndef SR_ENGINE_ORACLE_JUDGEMENT_H
#define SR_ENGINE_ORACLE_JUDGEMENT_H

#include <stackrace/adapter.h>

#define SR_NOT_UTF8 "text that is not UTF-8" /* a reason */

struct sr_judgement {
    enum sr_verdict verdict;
    uint32_t strand;    /* in the truth, or SR_NO_INDEX if there is no such strand */
    uint32_t stack;     /* in the answer, or SR_NO_INDEX if it was not reported */
    uint32_t frame;     /* the first wrong frame of that stack, from its leaf, or SR_NO_INDEX */
    uint32_t true_leaf; /* the true stack that is most like the reported one */
    const char *reason; /* a constant phrase; null for exact */
};

#endif
