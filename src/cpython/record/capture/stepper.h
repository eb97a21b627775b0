/* Single-steps every thread of a stopped program, and logs what each instruction writes. */
#ifndef SR_CPYTHON_RECORD_STEPPER_H
#define SR_CPYTHON_RECORD_STEPPER_H

#include "cpython/record/capture/tracee.h"
#include "cpython/record/trace.h"

/* The trace starts as zeros but for its timeline's layout. On success the replay of its events has
 * been compared with the process, which is left stopped. */
bool sr_step_window(struct sr_tracee *tracee, uint64_t instructions, double timeout,
                    struct sr_trace *trace, struct sr_error *error);

#endif
