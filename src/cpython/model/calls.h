/* Calls and returns of plain functions, on the current thread. */
#ifndef SR_CPYTHON_MODEL_CALLS_H
#define SR_CPYTHON_MODEL_CALLS_H

#include "cpython/model/state.h"

/* Inside an operation: pushes and links a frame, which has not started. */
void sr_call_link(struct sr_model *model, struct sr_model_code *code, enum sr_call_via via);

/* Each of these is one or more whole operations. */

void sr_call(struct sr_model *model, struct sr_model_code *code, enum sr_call_via via);
/* A call whose arguments fail to bind. */
void sr_call_fail(struct sr_model *model, struct sr_model_code *code);
/* Returns from the function or shim on top. `frame_object`, if not 0, takes the frame's content.
 * `finalizer`, if not null, is left running above the dead frame. */
void sr_call_return(struct sr_model *model, uint64_t frame_object, struct sr_model_code *finalizer);
/* Pops the dead frame on top, whose finalizer has returned. */
void sr_call_end_frame(struct sr_model *model);

/* Inside an operation: a frame that is leaving hands its content to its frame object, if any. */
void sr_call_hand_over(struct sr_model *model, const struct sr_model_frame *frame,
                       uint64_t frame_object);

#endif
