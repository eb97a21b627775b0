/* Reduces a case's program and schedule together. It is deterministic, and counts its work. */
#ifndef SR_SEARCH_SHRINK_SHRINK_H
#define SR_SEARCH_SHRINK_SHRINK_H

#include "run/subject/hit.h"
#include "run/subject/subject.h"

struct sr_shrinking {
    struct sr_hit hit; /* on the simplest case, without its pointers */
    uint64_t runs;
    bool changed_kind; /* only sr_identity_same_stray_access holds, as the kind was luck */
    bool recurred; /* the subject gave the finding in a fresh process; if not, it is left alone */
};

/* Leaves in the subject the simplest case found that still gives the finding: reachable before
 * injected before corrupt, then fewest steps, then smallest operands. With an old build, only cases
 * that it passes count. Ctrl-C stops it early. False if the harness broke. */
bool sr_shrink(struct sr_subject *subject, const struct sr_hit *hit, struct sr_shrinking *shrinking,
               struct sr_error *error);

#endif
