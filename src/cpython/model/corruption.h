/* The steps that write what no interpreter would. Each returns why it cannot run, or null. */
#ifndef SR_CPYTHON_MODEL_CORRUPTION_H
#define SR_CPYTHON_MODEL_CORRUPTION_H

#include "cpython/model/state.h"

const char *sr_step_poke(struct sr_model *model, const struct sr_step *step);
const char *sr_step_smash(struct sr_model *model, const struct sr_step *step);

#endif
