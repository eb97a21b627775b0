/* Searches for a case that crashes the unwinder as a log says that it crashed. It replays the
 * known cases, then explores around them, then mutates them. Other crashes are passed over. */
#ifndef SR_SEARCH_REPRODUCE_REPRODUCE_H
#define SR_SEARCH_REPRODUCE_REPRODUCE_H

#include "run/load/corpus.h"
#include "search/findings/findings.h"

struct sr_reproduce_options {
    const struct sr_crash *reported;
    const struct sr_corpus *known; /* files that do not load are passed over */

    uint64_t seed;
    uint64_t executions; /* stop after about this many; 0 for no limit */
    double deadline;
};

/* All zeros is empty. */
struct sr_reproduction {
    enum sr_likeness likeness;   /* of the best case */
    struct sr_findings findings; /* that case alone, shrunk and saved; and the counts */
    SR_ARRAY(struct sr_identity) passed_over;
};

/* Fills an empty *reproduction. It stops at a crash on the same lines. After a looser match it goes
 * on for a bounded while, in the hope of a closer one. False if the harness broke. */
bool sr_reproduce(const struct sr_reproduce_options *options, const struct sr_setup *setup,
                  struct sr_reproduction *reproduction, struct sr_error *error);
void sr_reproduction_release(struct sr_reproduction *reproduction);

#endif
