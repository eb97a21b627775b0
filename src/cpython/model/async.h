/* What the rest of the model tells its asyncio and greenlet part. */
#ifndef SR_CPYTHON_MODEL_ASYNC_H
#define SR_CPYTHON_MODEL_ASYNC_H

#include "cpython/model/state.h"

struct sr_model_async *sr_async_new(void);
void sr_async_free(struct sr_model_async *async);

/* Gives the case tasks and greenlets if it has a step for them that has not been skipped. Returns
 * whether that changes anything. */
bool sr_async_choose(struct sr_model *model, const struct sr_case *test_case);
/* Before anything is made. Returns whether the case has tasks, which need their types. */
bool sr_async_reset(struct sr_model *model);
/* After the types and the runtime are made. */
void sr_async_make_roots(struct sr_model *model);

/* From 3.14 each has a list of tasks. A thread leaves its tasks to its interpreter. */
void sr_async_start_interpreter(struct sr_model *model, struct sr_model_interpreter *interpreter);
void sr_async_start_thread(struct sr_model *model);
void sr_async_end_thread(struct sr_model *model);
bool sr_async_holds_tasks(const struct sr_model *model,
                          const struct sr_model_interpreter *interpreter);

/* The tasks that run on the current thread: several, if they started eagerly. */
size_t sr_async_running_count(const struct sr_model *model);
/* An operation of the current thread is ending. It is one of the tasks that run there too. */
void sr_async_follow_operation(struct sr_model *model);
/* A task's own coroutine is about to finish, and has finished. */
void sr_async_task_finishing(struct sr_model *model);
void sr_async_task_finished(struct sr_model *model);

/* Steps. Each returns why it cannot run, or null. */
const char *sr_step_loop(struct sr_model *model, const struct sr_step *step);
const char *sr_step_task(struct sr_model *model, const struct sr_step *step);
const char *sr_step_run(struct sr_model *model, const struct sr_step *step);
const char *sr_step_await(struct sr_model *model, const struct sr_step *step);
const char *sr_step_suspend(struct sr_model *model, const struct sr_step *step);
const char *sr_step_greenlet(struct sr_model *model, const struct sr_step *step);

#endif
