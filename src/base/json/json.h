/* Jansson, made safe for a target's bytes and for MSan. Build and read values with its own API. */
#ifndef SR_BASE_JSON_JSON_H
#define SR_BASE_JSON_JSON_H

#include <jansson.h>

#include "base/text.h"

/* A new string, never null. Each byte that is not valid UTF-8 becomes U+FFFD. Use these, with
 * json_pack's "o", for every path and name: Jansson's own refuse such bytes. */
json_t *sr_json_slice(struct sr_slice untrusted);
json_t *sr_json_string(const char *untrusted);

/* Appends the value as indented ASCII, and a newline. */
void sr_json_append(struct sr_text *text, const json_t *value);
/* A new value, or null and "SOURCE:LINE: cause". Skips a byte order mark, and refuses a text whose
 * values would take more than about 500 MB. */
json_t *sr_json_parse(struct sr_slice text, const char *source, struct sr_error *error);

#endif
