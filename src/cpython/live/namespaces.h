/* Looks names up in the dictionaries and instances of a live CPython 3.11, 3.12 or 3.13. Later
 * versions publish where their tasks are, and need none of this.
 *
 * Each function gives an object's address, or 0. A dictionary that changes meanwhile may give 0. */
#ifndef SR_CPYTHON_LIVE_NAMESPACES_H
#define SR_CPYTHON_LIVE_NAMESPACES_H

#include "cpython/live/attach.h"

/* sys.modules[name], in the main interpreter. */
uint64_t sr_find_module(const struct sr_attached *process, const char *name);
uint64_t sr_find_global(const struct sr_attached *process, uint64_t module, const char *name);
/* Of an instance of a plain Python class. */
uint64_t sr_find_attribute(const struct sr_attached *process, uint64_t object, const char *name);

#endif
