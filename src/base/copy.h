/* memcpy between the harness's own buffers. Most such copies are a word or less, and in a fuzzer
 * each call to libc goes through ASan, which costs more than all else that a store does. An
 * unwinder's buffers need that check, so they get the real memcpy. */
#ifndef SR_BASE_COPY_H
#define SR_BASE_COPY_H

#include <stdint.h>
#include <string.h>

static inline void sr_copy_own(void *to, const void *from, size_t length) {
    char *out = to;
    const char *in = from;
    /* Two copies of a constant size, which may overlap, become two moves. */
    if (length > 2 * sizeof(uint64_t)) {
        memcpy(out, in, length);
    } else if (length >= sizeof(uint64_t)) {
        memcpy(out, in, sizeof(uint64_t));
        memcpy(out + length - sizeof(uint64_t), in + length - sizeof(uint64_t), sizeof(uint64_t));
    } else if (length >= sizeof(uint32_t)) {
        memcpy(out, in, sizeof(uint32_t));
        memcpy(out + length - sizeof(uint32_t), in + length - sizeof(uint32_t), sizeof(uint32_t));
    } else if (length > 0) {
        out[0] = in[0];
        out[length / 2] = in[length / 2];
        out[length - 1] = in[length - 1];
    }
}

#endif
