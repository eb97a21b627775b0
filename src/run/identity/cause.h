/* What tells one bug from another: what a shrunk case needs, and where the unwinder goes wrong. */
#ifndef SR_RUN_IDENTITY_CAUSE_H
#define SR_RUN_IDENTITY_CAUSE_H

#include "engine/case/pattern.h"
#include "run/identity/identity.h"

/* The words have no blanks, and are empty where they are unknown. */
struct sr_cause {
    struct sr_identity identity;
    struct sr_pattern steps;
    char function[128]; /* the unwinder's, which crashed or made the guilty read */
    char field[48];     /* of the guilty store, or the one misread, as a layout file names it */
};

static inline bool sr_is_wrong_answer(enum sr_verdict verdict) {
    return verdict != SR_CRASH && verdict != SR_HANG && verdict != SR_BLOAT;
}

/* Copies a function's name as such a word. */
void sr_cause_set_function(struct sr_cause *cause, const char *name);

/* Whether they are most likely one bug. */
bool sr_cause_same(const struct sr_cause *a, const struct sr_cause *b);

#endif
