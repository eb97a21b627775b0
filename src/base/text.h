/* A growable byte string. All zeros is the empty text. */
#ifndef SR_BASE_TEXT_H
#define SR_BASE_TEXT_H

#include "base/error.h"
#include "base/slice.h"

struct sr_text {
    char *bytes; /* terminated after any append; null before the first */
    size_t length, capacity;
};

void sr_text_append(struct sr_text *text, const void *bytes, size_t length);
void sr_text_printf(struct sr_text *text, const char *format, ...) SR_PRINTF(2);
void sr_text_append_code_point(struct sr_text *text, uint32_t code_point);
/* Appends untrusted bytes as valid UTF-8 that cannot steer a terminal: control characters,
 * direction overrides and invalid bytes become \xNN. */
void sr_text_append_printable(struct sr_text *text, struct sr_slice untrusted);
/* Appends one shell word, quoted only if it needs to be. */
void sr_text_append_shell_word(struct sr_text *text, const char *word);

/* A terminated copy, never null. Release it with free(). */
char *sr_slice_copy(struct sr_slice slice);

/* Both stay valid until the text next changes. */
const char *sr_text_string(const struct sr_text *text);
struct sr_slice sr_text_slice(const struct sr_text *text);

/* Empties the text and keeps its room. */
void sr_text_clear(struct sr_text *text);
void sr_text_release(struct sr_text *text);

#endif
