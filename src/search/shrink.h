/* Reduces a case's program and schedule together. It is deterministic, and counts its work. */
#ifndef SR_SEARCH_SHRINK_H
#define SR_SEARCH_SHRINK_H

#include "search/identity.h"
#include "search/subject.h"

/* The subject must give a finding with this identity. Leaves in it the simplest case found that
 * still does: reachable before corrupt, then fewest steps, then smallest operands. Ctrl-C stops
 * it early. Adds its runs to *executions. */
bool sr_shrink(struct sr_subject *subject, const struct sr_identity *identity,
               const struct sr_setup *setup, uint64_t *executions, struct sr_error *error);

#endif
