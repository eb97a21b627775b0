#include "cli/suggest.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"

enum { LONGEST_NAME = 63 };

/* Levenshtein's, in any letter case. */
static size_t measure_distance(struct sr_slice typed, struct sr_slice name) {
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= name.length; j++)
        row[j] = j;
    for (size_t i = 0; i < typed.length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < name.length; j++) {
            bool differs = tolower((uint8_t)typed.bytes[i]) != tolower((uint8_t)name.bytes[j]);
            size_t replacing = diagonal + differs, skipping = SR_MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = SR_MIN(replacing, skipping);
        }
    }
    return row[name.length];
}

void sr_suggestion_consider(struct sr_suggestion *suggestion, const char *name) {
    struct sr_slice typed = suggestion->typed, known = sr_slice_of(name);
    if (typed.length == 0 || typed.length > LONGEST_NAME || known.length > LONGEST_NAME)
        return;
    size_t distance = measure_distance(typed, known);
    bool is_part = typed.length > 2 && memmem(name, known.length, typed.bytes, typed.length);
    bool is_near = distance <= (known.length + 2) / 3;
    if ((is_near || is_part) && (suggestion->best == NULL || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
