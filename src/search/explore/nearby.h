/* A bounded, repeatable search around a case's own schedule. It finds again a race whose cues an
 * unwinder's changed reads have left behind. */
#ifndef SR_SEARCH_EXPLORE_NEARBY_H
#define SR_SEARCH_EXPLORE_NEARBY_H

#include "run/isolate/sandbox.h"
#include "search/explore/explore.h"

struct sr_nearby {
    struct sr_subject *subject;
    struct sr_sandbox *sandbox; /* on the subject, traced, and kept going */
    uint64_t work;              /* as in work.h, for each of the parts below */
    bool cues_only;             /* it does not explore */
    bool widely;                /* for a case that was written for another unwinder or build */
    double deadline;
    void *context;
    /* May be called for one identity many times. False stops the search. */
    bool (*on_finding)(void *context, const struct sr_hit *hit);

    /* Added to. */
    uint64_t executions;
    uint64_t verdicts[SR_VERDICT_COUNT];
    bool overflowed; /* as in sr_exploration */
};

/* Moves each cue to each other read of its sample, and `widely` to each other store of its step.
 * Then explores from the starts of the case's last few samples, with one advance, and `widely` with
 * two that each end a step: an unwinder that reads in another order may need one more.
 *
 * `stored` is the sandbox's latest run, of the subject's own schedule. False if the harness broke.
 */
bool sr_explore_nearby(struct sr_nearby *nearby, const struct sr_trial *stored,
                       struct sr_error *error);

#endif
