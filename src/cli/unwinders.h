/* The unwinders that --unwinder can name. */
#ifndef SR_CLI_UNWINDERS_H
#define SR_CLI_UNWINDERS_H

#include <stackrace/adapter.h>

#include "base/error.h"
#include "layout/layout.h"

/* By name, in any letter case. A null name gives the default: a user's sr_linked_adapter if this
 * program has one, or else the core. The adapter lives as long as the process. Null on failure. */
const struct sr_adapter *sr_find_unwinder(const char *name, struct sr_error *error);

/* Whether sr_find_unwinder knows the name. */
bool sr_names_unwinder(const char *name);

/* Whether this program is built around a user's unwinder. */
bool sr_has_linked_unwinder(void);

/* Gives a user's adapter the check of search/checkup.h, unless $STACKRACE_SKIP_CHECK is set. */
bool sr_check_unwinder(const struct sr_adapter *adapter, const struct sr_layout *layout,
                       struct sr_error *error);

#endif
