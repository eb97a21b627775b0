/* The baseline's input: a header, and then one frozen image of the target's memory. */
#ifndef SR_BENCH_FLAT_IMAGE_H
#define SR_BENCH_FLAT_IMAGE_H

#include <stdint.h>

/* Where the image lies in the target. It is low, so that a few bytes make a valid pointer. */
#define SR_FLAT_BASE UINT64_C(0x10000000)

struct sr_flat_header {
    uint32_t build;   /* an index in the built-in layouts, which wraps round */
    uint32_t runtime; /* the offset of _PyRuntime in the image, which wraps round */
};

#endif
