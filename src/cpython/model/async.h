/* Sets up the model's asyncio and greenlet part for a case. */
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

#endif
