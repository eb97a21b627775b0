/* What a recorder hands over, before the truth is added. */
#ifndef SR_CPYTHON_RECORD_TRACE_H
#define SR_CPYTHON_RECORD_TRACE_H

#include "engine/timeline/timeline.h"

/* Why a window closed. */
enum sr_ending {
    SR_ENDING_NONE,
    SR_ENDING_SIGNAL,       /* the program raised SIGSTOP again */
    SR_ENDING_INSTRUCTIONS, /* the count was reached */
    SR_ENDING_FULL,         /* the recording reached its limits */
    SR_ENDING_BLOCKED,      /* every thread slept for the whole timeout */
    SR_ENDING_TIME,         /* it had been open for as long as it may be */
    SR_ENDING_INTERRUPT,
    SR_ENDING_EXIT, /* these three are just before the system call */
    SR_ENDING_FORK,
    SR_ENDING_EXEC,
};

/* What the interpreter said that a thread's stack was, but for its leaf. */
struct sr_account {
    sr_instant instant;
    uint32_t tid;
    struct sr_true_text lines; /* in sr_trace.account_text */
};

/* A window as the machine saw it: no labels, objects or truth. */
struct sr_trace {
    struct sr_timeline timeline; /* an event's strand is a position in `tids` */
    SR_ARRAY(uint32_t) tids;
    SR_ARRAY(struct sr_account) accounts;
    struct sr_text account_text;
    uint64_t instructions;
    enum sr_ending ending;
    int exit_status; /* with SR_ENDING_EXIT */
    /* Optional, and called often. The truth has reached `annotated`, which is 0 until it starts. */
    void (*progress)(const struct sr_trace *trace, sr_instant annotated);
};

void sr_trace_release(struct sr_trace *trace);

#endif
