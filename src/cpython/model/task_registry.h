/* Where asyncio keeps its tasks: sets up to 3.13, and linked lists from 3.14. */
#ifndef SR_CPYTHON_MODEL_TASK_REGISTRY_H
#define SR_CPYTHON_MODEL_TASK_REGISTRY_H

#include "cpython/model/async_state.h"

void sr_registry_make(struct sr_model *model);

/* `eager` is for a task that has not yet suspended once. Each is a list operation. */
void sr_registry_add(struct sr_model *model, struct sr_model_task *task, bool eager);
void sr_registry_remove(struct sr_model *model, struct sr_model_task *task);
/* An eager task has suspended. Up to 3.13 it changes sets, and is in neither on the way. */
void sr_registry_schedule(struct sr_model *model, struct sr_model_task *task);

/* From 3.14 each has a list of tasks. A thread leaves its tasks to its interpreter. */
void sr_registry_start_interpreter(struct sr_model *model,
                                   struct sr_model_interpreter *interpreter);
void sr_registry_start_thread(struct sr_model *model);
void sr_registry_end_thread(struct sr_model *model);

#endif
