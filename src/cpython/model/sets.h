/* set objects, with CPython's growth and its order of stores. */
#ifndef SR_CPYTHON_MODEL_SETS_H
#define SR_CPYTHON_MODEL_SETS_H

#include "cpython/model/async_state.h"

void sr_set_make(struct sr_model *model, struct sr_model_set *set);
void sr_set_add(struct sr_model *model, struct sr_model_set *set, uint64_t key);
/* The key must be a member. */
void sr_set_discard(struct sr_model *model, struct sr_model_set *set, uint64_t key);

#endif
