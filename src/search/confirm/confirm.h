/* Looks for a case's finding on real CPython.
 *
 * An unwinder makes other reads there, and each step makes other stores. So three sets of schedules
 * correspond to the case's own, and all of them are run: that schedule moved to the real instants;
 * the same with each cue at each other read; and the same with each cue that lies inside a step at
 * each other place in that step. A bounded search then races each sample over the same steps in
 * other ways.
 */
#ifndef SR_SEARCH_CONFIRM_CONFIRM_H
#define SR_SEARCH_CONFIRM_CONFIRM_H

#include "search/findings/findings.h"

/* All zeros is empty. It points into itself, so do not copy or move one. */
struct sr_confirmation {
    struct sr_setup setup;
    struct sr_subject
        real; /* the case on real CPython; if `found`, with the schedule that shows it */
    bool found;
    struct sr_hit hit;                   /* without its pointers */
    SR_ARRAY(struct sr_identity) others; /* findings there that were not wanted */
    uint64_t executions;
    uint64_t verdicts[SR_VERDICT_COUNT];
};

/* Fills an empty *confirmation. `wanted` is the finding on the model, or null for any. False if
 * nothing can be said: real CPython did not run the case, or did something else in its place, or
 * the deadline or Ctrl-C came first. */
bool sr_confirm(const struct sr_subject *subject, const struct sr_hit *wanted, double deadline,
                struct sr_confirmation *confirmation, struct sr_error *error);
void sr_confirmation_release(struct sr_confirmation *confirmation);

#endif
