/* Released profilers as unwinders. Each runs as its own process, unmodified, on a recording.
 *
 * A process tests one profiler at a time, on one thread. Its adapter starts the profiler at the
 * first reset, and must run in a worker: see sr_worker_report_crash and its kin. */
#ifndef SR_UNWINDERS_PROFILERS_PROFILER_H
#define SR_UNWINDERS_PROFILERS_PROFILER_H

#include <stackrace/adapter.h>

#include "base/text.h"

/* Whether --unwinder's value names a profiler: a built-in one, NAME=PATH for another build of it,
 * the path alone if its last part tells which, a `.profiler` file, or a command with {pid}. All but
 * the last may end in @VERSION. */
bool sr_names_profiler(const char *name);
/* Appends a space and a name for each built-in one. */
void sr_profiler_list(struct sr_text *names);

/* Makes it the profiler under test, in place of any other. Null if the file is bad, or with
 * SR_EXIT_LACKING if the program is missing or is not of the version asked for. */
const struct sr_adapter *sr_profiler_select(const char *name, struct sr_error *error);
/* Its adapter, or null. */
const struct sr_adapter *sr_profiler_selected(void);
/* The name that selects it again, with @VERSION if it has a version. */
const char *sr_profiler_exact_name(void);

#endif
