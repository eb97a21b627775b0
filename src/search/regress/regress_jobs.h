/* Checks a whole corpus, in several processes if asked. A job leaves any case with a finding to
 * save for its parent, which takes the cases in order. So the results are those of one job. */
#ifndef SR_SEARCH_REGRESS_REGRESS_JOBS_H
#define SR_SEARCH_REGRESS_REGRESS_JOBS_H

#include "search/regress/regress.h"

struct sr_regress_options {
    uint64_t effort; /* as for sr_regress_check */
    unsigned jobs;
    void *context;
    void (*on_check)(void *context, struct sr_check *check); /* in the corpus's order */
};

/* Appends a check of each file, until the user interrupts. The corpus must outlive them. */
void sr_regress_corpus(struct sr_regression *regression, const struct sr_corpus *corpus,
                       const struct sr_setup *setup, const struct sr_regress_options *options);

#endif
