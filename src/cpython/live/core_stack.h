/* The native stack of the thread that a core was dumped for. */
#ifndef SR_CPYTHON_LIVE_CORE_STACK_H
#define SR_CPYTHON_LIVE_CORE_STACK_H

#include "cpython/live/core_file.h"

/* Appends a backtrace with no symbols: "#0 0x7f12 (/lib/x.so+0x12)". */
void sr_core_file_backtrace(const struct sr_core_file *core, struct sr_text *backtrace);

#endif
