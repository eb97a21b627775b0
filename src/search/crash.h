/* A native crash, as a sanitizer, a debugger or a crash reporter describes it. */
#ifndef SR_SEARCH_CRASH_H
#define SR_SEARCH_CRASH_H

#include "base/text.h"

enum {
    SR_CRASH_FRAMES = 32,
    SR_SIGNATURE_FRAMES = 3, /* as in ClusterFuzz */
};

struct sr_crash_frame {
    /* Without arguments, template arguments or compiler suffixes. A frame with no symbol is
     * "module+0x1234", or "??". */
    char function[128];
    char file[96]; /* the base name, or empty */
    unsigned line; /* or 0 */
};

struct sr_crash {
    char kind[64]; /* such as "heap-buffer-overflow" or "SEGV"; empty if the log does not say */
    /* Innermost first, from the first frame that is the unwinder's: those of sanitizers, of libc
     * and of the harness's read and report functions are dropped from the top. */
    struct sr_crash_frame frames[SR_CRASH_FRAMES];
    unsigned frame_count;
};

/* Appends "heap-buffer-overflow in f < g < h", with up to SR_SIGNATURE_FRAMES functions. */
void sr_crash_describe(const struct sr_crash *crash, struct sr_text *text);

#endif
