/* The start and end of threads and interpreters. */
#ifndef SR_CPYTHON_MODEL_THREADS_H
#define SR_CPYTHON_MODEL_THREADS_H

#include "cpython/model/state.h"

/* Steps. Each returns why it cannot run, or null. */
const char *sr_step_thread(struct sr_model *model, const struct sr_step *step);
const char *sr_step_exit(struct sr_model *model, const struct sr_step *step);
const char *sr_step_end_interpreter(struct sr_model *model, const struct sr_step *step);
const char *sr_step_threads(struct sr_model *model, const struct sr_step *step);

/* Forgets the last run's threads and interpreters. */
void sr_threads_reset(struct sr_model *model);

#endif
