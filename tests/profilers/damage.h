/* Seeded damage to a valid text, for the parsers' fuzz tests. */
#ifndef TESTS_PROFILERS_DAMAGE_H
#define TESTS_PROFILERS_DAMAGE_H

#include <string.h>

#include "base/array.h"
#include "base/random.h"
#include "base/text.h"

static inline void damage_once(struct sr_text *text, struct sr_random *random) {
    static const char *const tokens[] = {"\n",
                                         "\r\n",
                                         "\"",
                                         "'",
                                         "\\",
                                         "\\ud800",
                                         "\\u",
                                         ":",
                                         ";",
                                         " ",
                                         "-1",
                                         "1e999",
                                         "null",
                                         "[]",
                                         "\xf0\x9f",
                                         "\033[",
                                         "#",
                                         "{pid}",
                                         "99999999999999999999"};
    size_t start = sr_random_below(random, text->length + 1);
    size_t end = start + sr_random_below(random, SR_MIN(text->length - start, 12) + 1);
    struct sr_text damaged = {0};
    sr_text_append(&damaged, text->bytes, start);
    char byte = (char)sr_random_next(random);
    switch (sr_random_below(random, 8)) {
    case 0:
        end = text->length;
        break;
    case 1:
        sr_text_append(&damaged, &byte, 1);
        break;
    case 2:
        end = sr_random_below(random, start + 1);
        break;
    case 3:
        break;
    default:
        sr_text_printf(&damaged, "%s", tokens[sr_random_below(random, SR_COUNT_OF(tokens))]);
    }
    sr_text_append(&damaged, text->bytes + end, text->length - end);
    sr_text_release(text);
    *text = damaged;
}

/* In a block of exactly its length, so that ASan sees any over-read. Free its bytes. */
static inline struct sr_slice damage(const char *valid, struct sr_random *random) {
    struct sr_text text = {0};
    sr_text_append(&text, valid, strlen(valid));
    for (uint64_t edits = 1 + sr_random_below(random, 4); edits > 0; edits--)
        damage_once(&text, random);
    struct sr_slice exact = {memcpy(sr_alloc(text.length), text.bytes, text.length), text.length};
    sr_text_release(&text);
    return exact;
}

#endif
