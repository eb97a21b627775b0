/* Works out what a worker's child died of. Private to the worker. */
#ifndef SR_RUN_ISOLATE_CRASH_TRIAGE_H
#define SR_RUN_ISOLATE_CRASH_TRIAGE_H

#include "run/identity/crash.h"
#include "run/isolate/crash_record.h"

/* `status` is from waitpid. Adds a backtrace to *log if it lacks one. For a fingerprint that it
 * has met before, it replaces *log with the one from then. */
void sr_crash_triage(const struct sr_crash_record *record, int status, struct sr_text *log,
                     struct sr_crash *crash);

bool sr_crash_triage_knows(uint64_t fingerprint);

#endif
