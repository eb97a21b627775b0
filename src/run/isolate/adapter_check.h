/* Tells a fault in an adapter from a bug in its unwinder, before a search reports nonsense. It
 * runs a few of the plainest cases, each in a sandbox. */
#ifndef SR_RUN_ISOLATE_ADAPTER_CHECK_H
#define SR_RUN_ISOLATE_ADAPTER_CHECK_H

#include <stackrace/adapter.h>

#include "base/error.h"
#include "layout/layout.h"

/* False if the adapter gives no frames on a still target, answers differently from run to run, or
 * keeps state between cases. The error then says which, and the usual cure. Any other wrong answer
 * is the unwinder's, and passes. `layout` may be null: then a build that it supports is used. */
bool sr_check_adapter(const struct sr_adapter *adapter, const struct sr_layout *layout,
                      struct sr_error *error);

#endif
