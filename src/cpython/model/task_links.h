/* What links a task to its parent: a direct await, gather, or a TaskGroup. */
#ifndef SR_CPYTHON_MODEL_TASK_LINKS_H
#define SR_CPYTHON_MODEL_TASK_LINKS_H

#include "cpython/model/async_state.h"

void sr_link_to_group(struct sr_model *model, struct sr_model_task *child,
                      struct sr_model_task *parent);

/* Makes what a running task needs in order to wait for `count` tasks from `children` on, or for a
 * future. Returns the iterator that its coroutine awaits. */
uint64_t sr_link_prepare_wait(struct sr_model *model, struct sr_model_task *task,
                              enum sr_suspend_on on, struct sr_model_task *children, size_t count);
/* Its coroutine has suspended, and it now waits. */
void sr_link_wait(struct sr_model *model, struct sr_model_task *task, enum sr_suspend_on on,
                  struct sr_model_task *children, size_t count);
/* Ends the operations of the children, which sr_link_wait began. */
void sr_link_end_wait(struct sr_model *model, enum sr_suspend_on on, struct sr_model_task *children,
                      size_t count);
/* The task becomes the running one, and lets go of the children that it waited for. */
void sr_link_wake(struct sr_model *model, struct sr_model_task *task);
/* The task is finishing, and lets go of its group. */
void sr_link_release_group(struct sr_model *model, struct sr_model_task *task);

/* Frees the coroutine of a finished task. */
void sr_link_drop_coroutine(struct sr_model *model, struct sr_model_task *task);
/* Frees a finished task, unless its parent still refers to it. */
void sr_link_free_if_unused(struct sr_model *model, struct sr_model_task *task);

/* Whether a task that it awaits, or one in its TaskGroup, has not finished. */
bool sr_link_has_pending(const struct sr_model *model, const struct sr_model_task *task,
                         bool grouped);

#endif
