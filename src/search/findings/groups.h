/* From a search's findings to one for each cause. */
#ifndef SR_SEARCH_FINDINGS_GROUPS_H
#define SR_SEARCH_FINDINGS_GROUPS_H

#include "search/findings/findings.h"

/* Makes findings with one cause the symptoms of the worst of them, and puts the worst first:
 * reachable before injected before corrupt, then by verdict, then the most often seen. */
void sr_findings_group(struct sr_findings *findings);

/* Appends an accepted file's entry for each variant of each finding, unless `known` covers it,
 * and adds it to those. */
void sr_findings_write_entries(const struct sr_findings *findings, struct sr_accepted *known,
                               struct sr_text *text);

#endif
