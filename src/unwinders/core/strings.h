/* Decodes str objects of every kind. */
#ifndef SR_UNWINDERS_CORE_STRINGS_H
#define SR_UNWINDERS_CORE_STRINGS_H

#include "unwinders/core/reader.h"

typedef SR_VECTOR(char) sr_utf8;

/* Appends the string as UTF-8 and then a NUL. False if it is unreadable or past SR_MAX_STRING. */
bool sr_string_read(struct sr_reader *reader, uint64_t address, sr_utf8 *text);

#endif
