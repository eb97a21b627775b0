/* Runs a Python program and records a window of it. docs/recording.md says how. */
#ifndef SR_CPYTHON_RECORD_RECORDER_H
#define SR_CPYTHON_RECORD_RECORDER_H

#include "cpython/record/capture/stepper.h"
#include "cpython/record/recording.h"

struct sr_record_options {
    char *const *argv;              /* ends with null */
    const struct sr_layout *layout; /* null for the nearest built-in one */
    uint64_t instructions;          /* the most to step */
    double after;                   /* seconds until the window opens by itself; 0 for never */
    double timeout;                 /* seconds to wait for SIGSTOP, or for any thread to wake */
    bool quiet;                     /* the program's standard output goes to standard error */
    bool (*interrupted)(void);      /* optional; once it is true, the recording fails */
};

struct sr_record_report {
    enum sr_ending ending;
    int exit_status; /* with SR_ENDING_EXIT */
    size_t accounts; /* the interpreter's own, each of which agreed with the truth */
};

/* Replaces *recording. The program and its children are dead and reaped on return. The caller must
 * have no other child processes. */
bool sr_record(const struct sr_record_options *options, struct sr_recording *recording,
               struct sr_record_report *report, struct sr_error *error);

#endif
