/* Keeps a step that repeats within the model's limits. */
#ifndef SR_CPYTHON_MODEL_BUDGET_H
#define SR_CPYTHON_MODEL_BUDGET_H

#include "cpython/model/state.h"

/* Whether `times` things fit the limits, if each takes `events` stores, and `bytes` beyond a few
 * frames of `code`. */
bool sr_can_afford(struct sr_model *model, uint64_t times, uint64_t events,
                   const struct sr_model_code *code, uint64_t bytes);

/* Whether no further step may start. */
bool sr_model_is_full(struct sr_model *model);

#endif
