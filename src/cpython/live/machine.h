/* What this machine lets us do. */
#ifndef SR_CPYTHON_LIVE_MACHINE_H
#define SR_CPYTHON_LIVE_MACHINE_H

#include "base/error.h"

/* A number under /proc/sys, such as "vm/mmap_rnd_bits". -1 if it is absent or kept from us. */
int sr_kernel_setting(const char *name);

/* Each tries it on a child made for the purpose. */
bool sr_may_read_children(struct sr_error *error);
bool sr_may_trace_children(struct sr_error *error);

#endif
