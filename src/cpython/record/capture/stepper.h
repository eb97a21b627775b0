/* The slow recorder: it single-steps every thread, and logs what each instruction writes. It needs
 * only ptrace, and shares no way of seeing stores with the fast one, so each checks the other. */
#ifndef SR_CPYTHON_RECORD_CAPTURE_STEPPER_H
#define SR_CPYTHON_RECORD_CAPTURE_STEPPER_H

#include "cpython/record/capture/window.h"

extern const struct sr_recorder sr_stepper;

#endif
