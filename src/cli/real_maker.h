/* Real CPython for the commands: the Pythons in STACKRACE_PYTHONS and on PATH. They are looked for
 * only when a case first needs one. */
#ifndef SR_CLI_REAL_MAKER_H
#define SR_CLI_REAL_MAKER_H

#include "run/subject/setup.h"

/* It lasts as long as the process, and makes targets that suit this unwinder. */
const struct sr_maker *sr_real_maker(const struct sr_adapter *adapter);
/* Ends any interpreters that it started. */
void sr_real_maker_end(void);

/* Before a search that makes programs for a profiler: says which of its builds are left out, for
 * want of a Python or because it cannot attach, and fails if that is all of them. */
bool sr_check_real_builds(const struct sr_setup *setup, struct sr_error *error);

#endif
