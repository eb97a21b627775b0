#include "base/json/json.h"

#include <string.h>

#include "base/array.h"
#include "base/uninstrumented.h"

/* Jansson then never fails for memory, and MSan sees what it builds as initialized. */
__attribute__((constructor)) static void use_zeroed_memory(void) {
    json_set_alloc_funcs(sr_alloc, free);
}

json_t *sr_json_slice(struct sr_slice untrusted) {
    struct sr_text valid = {0};
    while (untrusted.length > 0) {
        uint32_t code_point = 0;
        size_t length = sr_utf8_sequence(untrusted, &code_point);
        sr_text_append_code_point(&valid, length == 0 ? 0xfffd : code_point);
        untrusted.bytes += SR_MAX(length, 1);
        untrusted.length -= SR_MAX(length, 1);
    }
    json_t *string = json_stringn(sr_text_string(&valid), valid.length);
    sr_text_release(&valid);
    return string;
}

json_t *sr_json_string(const char *untrusted) {
    return sr_json_slice(sr_slice_of(untrusted));
}

void sr_json_append(struct sr_text *text, const json_t *value) {
    /* Nine digits print 0.1 as 0.1. ASCII keeps a target's names from steering a terminal. */
    size_t flags = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9) | JSON_ENCODE_ANY;
    sr_uninstrumented_begin();
    char *dumped = json_dumps(value, flags);
    size_t length = dumped != NULL ? strlen(dumped) : 0;
    sr_uninstrumented_end();
    sr_mark_initialized(dumped, length);
    sr_text_append(text, dumped, length);
    sr_text_append(text, "\n", 1);
    free(dumped);
}

/* Parsed, "{}," takes seventy times its length, so a limit on a file's size does not bound memory.
 * The unit is about 50 bytes. A baseline of the largest size takes half the limit. */
static bool has_too_many_values(struct sr_slice text) {
    enum { OBJECT = 4, ARRAY = 2, LIMIT = 10 << 20 };
    size_t units = 0;
    for (const char *at = text.bytes; at < text.bytes + text.length && units <= LIMIT; at++)
        units += *at == '{' ? OBJECT : *at == '[' ? ARRAY : *at == ',';
    return units > LIMIT;
}

json_t *sr_json_parse(struct sr_slice text, const char *source, struct sr_error *error) {
    if (text.length > 0 && has_too_many_values(text)) {
        sr_fail(error, "%s: past the limit of about ten million JSON values", source);
        return NULL;
    }
    text = sr_lines_of(text).rest;
    json_error_t cause;
    sr_uninstrumented_begin();
    json_t *value = json_loadb(text.bytes, text.length, JSON_ALLOW_NUL, &cause);
    sr_uninstrumented_end();
    sr_mark_initialized(&cause, sizeof cause);
    if (value == NULL)
        sr_fail_at(error, source, (unsigned)SR_MAX(cause.line, 1), "not JSON: %s", cause.text);
    return value;
}
