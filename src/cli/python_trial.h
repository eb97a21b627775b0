/* Tries `dump` and `record` on an interpreter. */
#ifndef SR_CLI_PYTHON_TRIAL_H
#define SR_CLI_PYTHON_TRIAL_H

#include "cpython/live/pythons.h"

/* Fails with the first thing that does not work. The caller must have no child process. */
bool sr_python_try(const struct sr_python *python, struct sr_error *error);

#endif
