/* Names the code at addresses of this process. */
#ifndef SR_RUN_ISOLATE_SYMBOLIZE_H
#define SR_RUN_ISOLATE_SYMBOLIZE_H

#include "base/text.h"

/* Appends a backtrace in ASan's form. Without addr2line, a frame is its module and offset. */
void sr_symbolize(const uintptr_t *addresses, size_t count, struct sr_text *backtrace);
/* Names are remembered, and asking for many at once is much faster. */
void sr_symbolize_ahead(const uintptr_t *addresses, size_t count);

#endif
