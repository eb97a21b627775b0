/* What the executable holds before any Python runs: _PyRuntime, types and singletons. */
#ifndef SR_CPYTHON_MODEL_STATICS_H
#define SR_CPYTHON_MODEL_STATICS_H

#include "cpython/model/state.h"

void sr_statics_make(struct sr_model *model, bool with_tasks);

#endif
