/* Decodes co_linetable, whose format is the same from 3.11 on. */
#ifndef SR_UNWINDERS_CORE_LINETABLE_H
#define SR_UNWINDERS_CORE_LINETABLE_H

#include <stddef.h>
#include <stdint.h>

enum { SR_CODE_UNIT = 2 };

/* The line of the instruction at byte `offset`, or 0 if it has none. A negative offset means that
 * the code has not started, and gives `first_line`. Any bytes are safe as a table. */
int32_t sr_linetable_line(const uint8_t *table, size_t length, int32_t first_line, int32_t offset);

#endif
