/* Runs a case once more and tells its story. For any command that has a finding to show. */
#ifndef SR_CLI_EXPLAIN_H
#define SR_CLI_EXPLAIN_H

#include "report/story.h"
#include "search/findings/findings.h"

/* Runs the subject in a sandbox, and fills *story, which the caller releases after a success.
 * Unless `findings` is null, the run is counted there and any finding is noted under `path`. */
bool sr_explain(struct sr_subject *subject, const char *path, struct sr_findings *findings,
                struct sr_story *story, struct sr_error *error);

/* To standard output, in colour on a terminal. */
void sr_print_story(const struct sr_story *story);

/* Loads a saved case and prints its story. A failure is only a note on standard error. */
void sr_print_story_of_file(const char *path, const struct sr_setup *setup);

#endif
