/* What to record, and what came of it. */
#ifndef SR_CPYTHON_RECORD_CAPTURE_OPTIONS_H
#define SR_CPYTHON_RECORD_CAPTURE_OPTIONS_H

#include "cpython/record/trace.h"

enum sr_recorder_choice {
    SR_FASTEST_RECORDER, /* Valgrind, if our tool was built and the program can run under it */
    SR_VALGRIND_RECORDER,
    SR_STEPPING_RECORDER,
};

/* The default limit of a window that is not whole. Each recorder takes seconds for it. */
enum { SR_VALGRIND_INSTRUCTIONS = 100000000, SR_STEPPER_INSTRUCTIONS = 100000 };

struct sr_record_options {
    char *const *argv;              /* ends with null */
    const struct sr_layout *layout; /* null for the nearest built-in one */
    enum sr_recorder_choice recorder;
    /* The most to record. With 0, a window that is not whole has the default limit, and closes
     * after `timeout`. */
    uint64_t instructions;
    double after;   /* seconds until the window opens by itself; 0 for never */
    double timeout; /* seconds to wait for the window to open, or for any thread to wake */
    /* The window opens with the interpreter, or at `after`, and lasts until the program exits. */
    bool whole;
    /* Under Valgrind a thread runs until it reads, sleeps or waits for a lock, so threads that hand
     * over in those ways give the same stores every time. One that waits otherwise stops all. */
    bool long_turns;
    bool quiet; /* the program's standard output goes to standard error */
    /* Optional. Once it is true a whole window closes, and any other recording fails. */
    bool (*interrupted)(void);
    void (*progress)(const struct sr_trace *trace, sr_instant annotated); /* as in the trace */
};

struct sr_record_report {
    const char *recorder; /* "valgrind" or "stepper" */
    enum sr_ending ending;
    int exit_status; /* with SR_ENDING_EXIT */
    size_t accounts; /* the interpreter's own, each of which agreed with the truth */
};

#endif
