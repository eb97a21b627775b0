/* Greenlets of thread 1, and the table that a profiler's switch hook keeps of them. */
#ifndef SR_CPYTHON_MODEL_GREENLETS_H
#define SR_CPYTHON_MODEL_GREENLETS_H

#include "cpython/model/async_state.h"

void sr_greenlets_make_table(struct sr_model *model);

/* Returns why it cannot run, or null. */
const char *sr_step_greenlet(struct sr_model *model, const struct sr_step *step);
const char *sr_step_greenlets(struct sr_model *model, const struct sr_step *step);

#endif
