/* A native crash, as a sanitizer, a debugger or a crash reporter describes it. */
#ifndef SR_RUN_IDENTITY_CRASH_H
#define SR_RUN_IDENTITY_CRASH_H

#include "base/text.h"

enum {
    SR_CRASH_FRAMES = 32,
    /* One more than ClusterFuzz takes: the top few are often helpers that many bugs share. */
    SR_SIGNATURE_FRAMES = 4,
};

struct sr_crash_frame {
    /* Without arguments, template arguments or compiler suffixes. A frame with no symbol is
     * "module+0x1234", or "??". */
    char function[128];
    char file[96];    /* the base name, or empty */
    char folder[256]; /* what stood before that or before the module, with its last slash; or empty
                       */
    unsigned line;    /* or 0 */
    uint64_t address; /* as the log gives it, or 0 */
};

struct sr_crash {
    char kind[64]; /* such as "heap-buffer-overflow" or "SEGV"; empty if the log does not say */
    /* Innermost first, from the first frame that is the unwinder's: those of sanitizers, of libc
     * and of the harness's read and report functions are dropped from the top, and the runner's
     * from the bottom. */
    struct sr_crash_frame frames[SR_CRASH_FRAMES];
    unsigned frame_count;
    struct sr_crash_frame place; /* the file and line in a panic's or a sanitizer's own message */
    bool in_harness;             /* it was inside a read or a report that frames[0] asked for */
};

/* Sets crash->frames from a whole stack, innermost first. Set the kind before. */
void sr_crash_set_frames(struct sr_crash *crash, const struct sr_crash_frame *stack, size_t depth);

bool sr_crash_frame_has_symbol(const struct sr_crash_frame *frame);

enum sr_likeness {
    SR_UNLIKE,
    SR_SAME_FRAMES, /* the top three functions agree */
    SR_SAME_KIND,   /* so does the kind */
    SR_SAME_LINES,  /* so do the top six, with their lines where `reported` has any */
};

/* The two may come from different builds, so a caller that was inlined may be missing from one.
 * So may the profiler's own copy function, where an adapter put sr_read in its place: that gives
 * SR_SAME_FRAMES at best. A report with no frames is compared by its place. */
enum sr_likeness sr_crash_compare(const struct sr_crash *reported, const struct sr_crash *found);

/* Appends "Frame::read at src/frame.cc:52", or as much as is known. */
void sr_crash_frame_describe(const struct sr_crash_frame *frame, struct sr_text *text);

/* Appends "heap-buffer-overflow in f < g < h", with up to SR_SIGNATURE_FRAMES functions. A panic is
 * told by its place: "panic at a.rs:12 in f". */
void sr_crash_describe(const struct sr_crash *crash, struct sr_text *text);

#endif
