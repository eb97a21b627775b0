/* The steps that make, run and suspend tasks. Each returns why it cannot run, or null. */
#ifndef SR_CPYTHON_MODEL_TASKS_H
#define SR_CPYTHON_MODEL_TASKS_H

#include "cpython/model/state.h"

const char *sr_step_task(struct sr_model *model, const struct sr_step *step);
const char *sr_step_run(struct sr_model *model, const struct sr_step *step);
const char *sr_step_await(struct sr_model *model, const struct sr_step *step);
const char *sr_step_suspend(struct sr_model *model, const struct sr_step *step);

bool sr_interpreter_holds_tasks(const struct sr_model *model,
                                const struct sr_model_interpreter *interpreter);

#endif
