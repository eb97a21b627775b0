/* Names the code at native addresses. */
#ifndef SR_RUN_ISOLATE_SYMBOLIZE_H
#define SR_RUN_ISOLATE_SYMBOLIZE_H

#include "base/text.h"

/* Appends a backtrace in ASan's form. Without addr2line, a frame is its module and offset. */
void sr_symbolize(const uintptr_t *addresses, size_t count, struct sr_text *backtrace);
/* Names are remembered, and asking for many at once is much faster. */
void sr_symbolize_ahead(const uintptr_t *addresses, size_t count);

/* For an address in any program or library, as that file counts them. Appends a line, "NAME
 * FILE:LINE", for each function that is inlined there, or none. */
void sr_symbolize_file(const char *path, uintptr_t address, struct sr_text *functions);

#endif
