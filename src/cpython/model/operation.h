/* Writes the current thread's truth. An operation is a run of stores that takes it from one true
 * stack to the next. */
#ifndef SR_CPYTHON_MODEL_OPERATION_H
#define SR_CPYTHON_MODEL_OPERATION_H

#include "cpython/model/state.h"

void sr_operation_begin(struct sr_model *model);
void sr_operation_end(struct sr_model *model);
/* The current thread's stack passes through this one. */
void sr_set_true_leaf(struct sr_model *model, uint32_t leaf);

#endif
