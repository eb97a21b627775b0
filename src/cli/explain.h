/* Runs a case once more and tells its story. For any command that has a finding to show. */
#ifndef SR_CLI_EXPLAIN_H
#define SR_CLI_EXPLAIN_H

#include "report/story.h"
#include "search/findings/findings.h"

/* Runs the subject in a sandbox, and fills *story, which the caller releases after a success.
 * Unless `findings` is null, the run is counted there and any finding is noted under `path`. */
bool sr_explain(struct sr_subject *subject, const char *path, struct sr_findings *findings,
                struct sr_story *story, struct sr_error *error);

/* The same for a known finding of the subject, which may follow others, and notes its cause and
 * site there. False if it does not recur. */
bool sr_explain_found(struct sr_subject *subject, struct sr_found *found, struct sr_story *story);

/* For the `locate` of sr_findings. */
void sr_locate_cause(struct sr_subject *subject, struct sr_cause *cause);

/* To standard output, in colour on a terminal. */
void sr_print_story(const struct sr_story *story);

#endif
