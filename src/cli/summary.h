/* What the commands that search or replay have in common: their setup and their summary. */
#ifndef SR_CLI_SUMMARY_H
#define SR_CLI_SUMMARY_H

#include <jansson.h>

#include "search/findings.h"

/* A new object with `executions`, `seconds`, `verdicts` and `findings`. Each finding has
 * `verdict`, `case`, `reason`, `reachable`, `python`, `steps`, `hits` and `replay`, in the order
 * of findings->found. Add the command's own keys to it. */
json_t *sr_summary_json(const struct sr_findings *findings, const struct sr_setup *setup);

/* The same as text on standard output. */
void sr_summary_print(const struct sr_findings *findings, const struct sr_setup *setup);

#endif
