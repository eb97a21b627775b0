/* A case with its timeline from real CPython. real.h makes one. */
#ifndef SR_CPYTHON_PROGRAM_RUN_H
#define SR_CPYTHON_PROGRAM_RUN_H

#include "cpython/program/interpreters.h"
#include "cpython/program/program.h"

/* Where a statement or a poke starts, and at last where the case ends. */
struct sr_real_mark {
    uint32_t action;
    uint32_t statement; /* or SR_NO_INDEX for a poke */
    sr_instant instant; /* in the real timeline */
};

/* All zeros is empty. One can be used again, and must not move. */
struct sr_real_run {
    struct sr_program program;
    /* Borrowed from what follows. Its timeline runs from the first step to the end of the last, and
     * has `step_starts`. Pokes are applied. */
    struct sr_recording recording;
    SR_ARRAY(struct sr_real_mark) marks;

    bool reuses_recording; /* of the case before */

    struct sr_shared_recording shared;
    const struct sr_python *python; /* which recorded that, */
    struct sr_text text;            /* from this program */
    SR_ARRAY(struct sr_event) events;
    SR_ARRAY(sr_instant) step_starts;
};

#endif
