/* Catches a failure in an rr trace. Every error here names its cause and its cure. */
#ifndef SR_RUN_RR_RR_H
#define SR_RUN_RR_RR_H

#include "base/process.h"

/* Which rr, and how to call it. A null member comes from its environment variable, so all zeros
 * gives the user's defaults. Flags are separated by blanks. */
struct sr_rr {
    const char *command;      /* STACKRACE_RR, or else "rr" */
    const char *flags;        /* STACKRACE_RR_FLAGS: for record and replay, such as "-W" */
    const char *record_flags; /* STACKRACE_RR_RECORD_FLAGS: for record alone, such as "-n" */
};

/* Records and replays a trivial program in a temporary directory. rr's own errors exit with 1, as
 * a finding does, so nothing else tells for certain whether it works here. */
bool sr_rr_probe(const struct sr_rr *rr, struct sr_error *error);

/* All zeros is ready for use. */
struct sr_rr_capture {
    unsigned recordings;      /* not counting those in which the program could not start */
    bool failed;              /* the last recording holds a failure; only then is the rest set */
    struct sr_text trace;     /* the packed trace's directory */
    struct sr_text debug;     /* the shell command that opens it in gdb */
    struct sr_process output; /* of the last recording, failed or not */
};

/* Probes, then records `argv` in chaos mode until it fails or has run clean `attempts` times. A
 * failure is exit code 1 or a fatal signal, with something on standard output or a sanitizer's
 * summary. Its trace is packed, and its replay must print the same. That trace stays in a new
 * directory under `out`, named after `name`, and the others are removed. */
bool sr_rr_capture(const struct sr_rr *rr, char *const *argv, unsigned attempts, const char *out,
                   const char *name, struct sr_rr_capture *capture, struct sr_error *error);
void sr_rr_capture_release(struct sr_rr_capture *capture);

/* True in a program that sr_rr_capture started. It must ignore its own --rr. */
bool sr_rr_is_recording(void);

#endif
