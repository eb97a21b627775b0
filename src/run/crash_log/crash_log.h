/* Reads native crash logs: the reports of ASan, UBSan, TSan and MSan, backtraces from gdb and lldb,
 * bare lists of frames, and failed assertions. Timestamps, colours and other prefixes make no
 * difference. */
#ifndef SR_RUN_CRASH_LOG_CRASH_LOG_H
#define SR_RUN_CRASH_LOG_CRASH_LOG_H

#include "run/identity/crash.h"

enum { SR_CRASH_LOG_LIMIT = 64 << 20 };

/* Replaces *crash with the log's first crash. False if it shows no stack, though the kind may be
 * set even then. */
bool sr_crash_log_parse(struct sr_slice log, struct sr_crash *crash);

#endif
