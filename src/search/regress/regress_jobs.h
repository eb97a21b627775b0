/* Processes that check a corpus ahead of `regress`. A scout leaves any case with a finding to save
 * for its parent, which takes the cases in order. So the results are those of one job. */
#ifndef SR_SEARCH_REGRESS_REGRESS_JOBS_H
#define SR_SEARCH_REGRESS_REGRESS_JOBS_H

#include "search/regress/regress.h"

struct sr_regress_jobs;

/* The arguments are as for sr_regress_check, and must outlive the scouts. With one job, or if none
 * can be forked, there are no scouts and the parent does all the work. */
struct sr_regress_jobs *sr_regress_jobs_start(const struct sr_corpus *corpus,
                                              const struct sr_setup *setup, uint64_t effort,
                                              unsigned jobs);
/* Appends the check of the corpus's file `index`: a scout's, once it comes, or else a new one. */
struct sr_check *sr_regress_jobs_check(struct sr_regress_jobs *scouts,
                                       struct sr_regression *regression, size_t index);
/* Ends those that still run. */
void sr_regress_jobs_free(struct sr_regress_jobs *scouts);

#endif
