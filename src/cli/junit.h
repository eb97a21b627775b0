/* The results of `regress` as JUnit XML, which CI services display. */
#ifndef SR_CLI_JUNIT_H
#define SR_CLI_JUNIT_H

#include "search/regress/regress.h"

/* One test for each case. `declining` adds a failed test with that message, and `trouble` a test in
 * error, unless they are null. */
bool sr_junit_save(const char *path, const struct sr_regression *regression,
                   const struct sr_setup *setup, const char *declining, const char *trouble,
                   struct sr_error *error);

#endif
