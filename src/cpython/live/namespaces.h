/* Looks names up in the dictionaries and instances of a live CPython.
 *
 * Each function gives an object's address, or 0. A dictionary that changes meanwhile may give 0. */
#ifndef SR_CPYTHON_LIVE_NAMESPACES_H
#define SR_CPYTHON_LIVE_NAMESPACES_H

#include "cpython/live/attach.h"

/* sys.modules[name], in the interpreter at that address. */
uint64_t sr_find_module(const struct sr_attached *process, uint64_t interpreter, const char *name);
uint64_t sr_find_global(const struct sr_attached *process, uint64_t module, const char *name);
/* Of an instance of a plain Python class. */
uint64_t sr_find_attribute(const struct sr_attached *process, uint64_t object, const char *name);

#endif
