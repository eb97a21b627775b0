/* Stopping a replay at one read, for a debugger. */
#ifndef SR_CLI_DEBUGGER_H
#define SR_CLI_DEBUGGER_H

#include "cli/command.h"
#include "run/subject/subject.h"

/* Replaces this process with gdb, stopped at that read of the file at `path`.
 * Returns only on failure. */
bool sr_debug_in_gdb(const struct sr_invocation *invocation, const char *path, uint32_t sample,
                     uint32_t nth, struct sr_error *error);

/* Runs the subject in this very process, and calls sr_guilty_read when the read that `place` names
 * as "SAMPLE:READ" has been served. Sets *found to whether the run has a finding. */
bool sr_run_to_read(const struct sr_subject *subject, const char *place, bool *found,
                    struct sr_error *error);

/* Does nothing. Break here. */
void sr_guilty_read(const struct sr_access *access);

#endif
