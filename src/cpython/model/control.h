/* The steps that move control within the current thread. Each returns why it cannot run, having
 * done nothing, or null. Between steps, a thread's top level is running Python or is its base. */
#ifndef SR_CPYTHON_MODEL_CONTROL_H
#define SR_CPYTHON_MODEL_CONTROL_H

#include "cpython/model/state.h"

const char *sr_step_call(struct sr_model *model, const struct sr_step *step);
const char *sr_step_miscall(struct sr_model *model, const struct sr_step *step);
const char *sr_step_return(struct sr_model *model, const struct sr_step *step);
const char *sr_step_raise(struct sr_model *model, const struct sr_step *step);
const char *sr_step_step(struct sr_model *model, const struct sr_step *step);
const char *sr_step_create(struct sr_model *model, const struct sr_step *step);
const char *sr_step_resume(struct sr_model *model, const struct sr_step *step);
const char *sr_step_yield(struct sr_model *model, const struct sr_step *step);
const char *sr_step_throw(struct sr_model *model, const struct sr_step *step);
const char *sr_step_close(struct sr_model *model, const struct sr_step *step);

/* Yields from the generator on top, and from those that delegate to it. */
void sr_control_yield(struct sr_model *model);
/* Returns from every frame of the current thread. */
void sr_control_unwind_thread(struct sr_model *model);
/* Makes the calls of one thread or greenlet of a `threads` or `greenlets` step. */
void sr_control_call_for_many(struct sr_model *model, const uint64_t *operands);

#endif
