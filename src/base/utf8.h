/* The UTF-8 encoder. It stands alone in a header, so that the core can share it. */
#ifndef SR_BASE_UTF8_H
#define SR_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SR_UTF8_LONGEST = 4, SR_REPLACEMENT_CHARACTER = 0xfffd };

/* A str may hold one alone, as for a byte of a path that is not UTF-8. UTF-8 has no form for it. */
static inline bool sr_is_surrogate(uint64_t code_point) {
    return code_point >= 0xd800 && code_point <= 0xdfff;
}

/* Writes a code point of up to U+10FFFF, and returns how many bytes that took. */
static inline size_t sr_utf8_encode(uint32_t code_point, char *out) {
    static const uint8_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code_point >>= 6)
        out[i] = (char)(0x80 | (code_point & 0x3f));
    out[0] = (char)(lead[length] | code_point);
    return length;
}

#endif
