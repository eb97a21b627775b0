/* Entering and leaving the task that runs on the current thread. */
#ifndef SR_CPYTHON_MODEL_RUNNING_TASK_H
#define SR_CPYTHON_MODEL_RUNNING_TASK_H

#include "cpython/model/async_state.h"

void sr_task_enter(struct sr_model *model, struct sr_model_task *task);
void sr_task_leave(struct sr_model *model, const struct sr_model_task *task);

/* A task's own coroutine is about to finish, and has finished. */
void sr_task_finishing(struct sr_model *model);
void sr_task_finished(struct sr_model *model);

#endif
