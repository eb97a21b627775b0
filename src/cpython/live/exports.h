/* Looks a symbol up in a process's memory, as its dynamic linker would. This serves when the file
 * is gone, as libpython is after an upgrade. */
#ifndef SR_CPYTHON_LIVE_EXPORTS_H
#define SR_CPYTHON_LIVE_EXPORTS_H

#include "cpython/live/space.h"

/* `dynamic` is the address of a module's dynamic section. Gives the symbol's address, or 0. */
uint64_t sr_find_export(struct sr_space space, uint64_t bias, uint64_t dynamic, const char *name);

#endif
