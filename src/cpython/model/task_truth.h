/* The true stacks of tasks. A running task's is its part of its thread's, and a parked task's is
 * its await chain. */
#ifndef SR_CPYTHON_MODEL_TASK_TRUTH_H
#define SR_CPYTHON_MODEL_TASK_TRUTH_H

#include "cpython/model/async_state.h"

/* Adds the task's strand and begins its first operation. */
void sr_task_add_strand(struct sr_model *model, struct sr_model_task *task, struct sr_slice name);

/* An operation of a parked task, which may change its parent. */
void sr_task_begin(struct sr_model *model, struct sr_model_task *task);
void sr_task_end(struct sr_model *model, struct sr_model_task *task);

/* The tasks that run on the current thread: several, if they started eagerly. */
size_t sr_task_running_count(const struct sr_model *model);
/* An operation of the current thread is ending. It is one of the tasks that run there too. */
void sr_task_follow_operation(struct sr_model *model);

#endif
