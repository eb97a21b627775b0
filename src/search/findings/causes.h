/* The cause of a shrunk case. */
#ifndef SR_SEARCH_FINDINGS_CAUSES_H
#define SR_SEARCH_FINDINGS_CAUSES_H

#include "run/subject/hit.h"
#include "run/subject/subject.h"

/* Adds the function and the field to the cause of the subject's finding. */
typedef void sr_cause_locator(struct sr_subject *subject, struct sr_cause *cause);

/* With a null `locate` it runs nothing, and the cause is only the case's steps. */
struct sr_cause sr_cause_find(struct sr_subject *subject, const struct sr_identity *identity,
                              sr_cause_locator *locate);

#endif
