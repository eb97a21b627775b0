/* A stream of numbers and bytes, kept as zstd frames with checksums. Each function either writes
 * its value and returns it, or reads one, so that a format is described once for both. Only one
 * frame is unpacked at a time. */
#ifndef SR_CPYTHON_RECORD_CODER_H
#define SR_CPYTHON_RECORD_CODER_H

#include <stdint.h>

#include "base/text.h"

struct sr_coder {
    struct sr_text *output; /* null when reading */
    struct sr_slice input;  /* the frames that are still packed */
    uint64_t packed_size;   /* of their contents */
    uint8_t *frame, *next, *end;
    const char *fault; /* from then on everything reads as 0 */
};

/* Appends to *output. */
struct sr_coder sr_coder_writer(struct sr_text *output);
struct sr_coder sr_coder_reader(struct sr_slice frames);
/* Returns the fault, or null. */
const char *sr_coder_finish(struct sr_coder *coder);

/* The bytes that are left to read. */
static inline uint64_t sr_coder_left(const struct sr_coder *coder) {
    return coder->packed_size + (uint64_t)(coder->end - coder->next);
}

void sr_coder_require(struct sr_coder *coder, bool condition);

/* For the functions below. */
enum { SR_LONGEST_NUMBER = 10 };
void sr_coder_flush(struct sr_coder *coder);
uint64_t sr_coder_take_slowly(struct sr_coder *coder);

/* LEB128. */
static inline __attribute__((always_inline)) uint64_t sr_code_number(struct sr_coder *coder,
                                                                     uint64_t value) {
    if (coder->output == NULL)
        return coder->next < coder->end && *coder->next < 0x80 ? *coder->next++
                                                               : sr_coder_take_slowly(coder);
    if (coder->end - coder->next < SR_LONGEST_NUMBER)
        sr_coder_flush(coder);
    uint8_t *next = coder->next;
    uint64_t rest = value;
    for (; rest >= 0x80; rest >>= 7)
        *next++ = (uint8_t)(rest | 0x80);
    *next++ = (uint8_t)rest;
    coder->next = next;
    return value;
}

/* As its difference from a guess, with the sign in the lowest bit. */
static inline __attribute__((always_inline)) uint64_t
sr_code_difference(struct sr_coder *coder, uint64_t value, uint64_t guess) {
    uint64_t difference = value - guess;
    uint64_t folded = sr_code_number(coder, difference << 1 ^ -(difference >> 63));
    return guess + (folded >> 1 ^ -(folded & 1));
}

/* A number past the limit is a fault. */
uint64_t sr_code_bounded(struct sr_coder *coder, uint64_t value, uint64_t limit);
/* A count of things that each take `least_bytes` or more, so that a short stream cannot ask for
 * much memory. */
size_t sr_code_count(struct sr_coder *coder, size_t count, size_t limit, size_t least_bytes);
/* Its length, and then its bytes. Reading replaces it. */
void sr_code_text(struct sr_coder *coder, struct sr_text *text, size_t limit);

#endif
