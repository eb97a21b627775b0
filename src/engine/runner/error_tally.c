#include "engine/runner/error_tally.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"

void sr_error_outline(struct sr_text *outline, struct sr_slice text) {
    size_t start = outline->length;
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.bytes[i];
        char last = outline->length > start ? outline->bytes[outline->length - 1] : ' ';
        if (isdigit(byte) && !isalpha((unsigned char)last)) {
            while (i + 1 < text.length &&
                   (isxdigit((unsigned char)text.bytes[i + 1]) || text.bytes[i + 1] == 'x'))
                i++;
            outline->length -= last == '-';
            sr_text_append(outline, "N", 1);
        } else if (!isspace(byte) && !iscntrl(byte)) {
            sr_text_append(outline, &byte, 1);
        } else if (last != ' ') {
            sr_text_append(outline, " ", 1);
        }
    }
    outline->length -= outline->length > start && outline->bytes[outline->length - 1] == ' ';
    sr_text_append(outline, "", 0);
}

void sr_error_tally_add(struct sr_error_tally *tally, const char *message) {
    struct sr_text outline = {0};
    sr_error_outline(&outline, sr_slice_of(message));
    uint64_t hash = sr_hash(0, outline.bytes, outline.length) | 1;
    for (struct sr_tallied_error *error = tally->errors; error < tally->errors + SR_TALLIED_ERRORS;
         error++) {
        uint64_t present = 0;
        if (atomic_compare_exchange_strong(&error->hash, &present, hash))
            (void)snprintf(error->outline, sizeof error->outline, "%s", outline.bytes);
        else if (present != hash)
            continue;
        error->count++;
        break;
    }
    sr_text_release(&outline);
}

bool sr_error_matches(const char *message, const char *outline) {
    enum { TELLING_LENGTH = 80 };
    struct sr_text own = {0};
    sr_error_outline(&own, sr_slice_of(message));
    bool matches = strstr(own.bytes, outline) != NULL;
    own.bytes[own.length < TELLING_LENGTH ? own.length : TELLING_LENGTH] = '\0';
    /* People leave out the exception's name, and another release may raise another. */
    const char *named = strstr(own.bytes, "Error: ");
    const char *start = named != NULL ? named + strlen("Error: ") : own.bytes;
    matches |= start[0] != '\0' && strstr(outline, start) != NULL;
    sr_text_release(&own);
    return matches;
}
