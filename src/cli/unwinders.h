/* The unwinders that --unwinder can name. */
#ifndef SR_CLI_UNWINDERS_H
#define SR_CLI_UNWINDERS_H

#include <stackrace/adapter.h>

#include "base/error.h"

/* By name, in any letter case. A null name gives the default: a user's sr_linked_adapter if this
 * program has one, or else the core. The adapter lives as long as the process. Null on failure. */
const struct sr_adapter *sr_find_unwinder(const char *name, struct sr_error *error);

#endif
