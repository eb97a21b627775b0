/* One occurrence of a finding. */
#ifndef SR_RUN_SUBJECT_HIT_H
#define SR_RUN_SUBJECT_HIT_H

#include "engine/runner/runner.h"
#include "run/identity/identity.h"

/* Its pointers are borrowed. */
struct sr_hit {
    struct sr_identity identity;
    enum sr_finding_class needs;
    uint32_t strand;                    /* the one that was judged, or SR_NO_INDEX */
    struct sr_period window;            /* of its sample */
    const struct sr_crash *crash;       /* or null */
    const struct sr_schedule *schedule; /* in place of the subject's own; or null */
};

static inline struct sr_hit sr_hit_of_finding(const struct sr_finding *finding) {
    return (struct sr_hit){sr_identity_of_finding(finding), finding->needs,
                           finding->judgement.strand, .window = finding->circumstances.window};
}

/* For a crash or a spin, which ended the run that left this outcome. */
static inline struct sr_hit sr_hit_of_death(const struct sr_identity *identity,
                                            const struct sr_crash *crash,
                                            const struct sr_outcome *outcome) {
    return (struct sr_hit){*identity, outcome->needs, SR_NO_INDEX, outcome->circumstances.window,
                           .crash = crash};
}

#endif
