/* Findings as SARIF 2.1.0, from which a CI service annotates the lines of a pull request. */
#ifndef SR_CLI_SARIF_H
#define SR_CLI_SARIF_H

#include "search/findings/findings.h"

/* One result for each of the findings with these indexes, less those that repeat a reason and a
 * site. `trouble` says why the run did not finish, or is null. */
bool sr_sarif_save(const char *path, const struct sr_findings *findings, const size_t *indexes,
                   size_t count, const struct sr_setup *setup, const char *trouble,
                   struct sr_error *error);

#endif
