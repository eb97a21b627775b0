/* How a program asks its make() for the code of a `code` step. */
#ifndef SR_CPYTHON_PROGRAM_MAKE_ARGUMENTS_H
#define SR_CPYTHON_PROGRAM_MAKE_ARGUMENTS_H

#include "base/text.h"

/* Appends the arguments that follow the function. `name` is the model's for that code. */
void sr_append_make_arguments(struct sr_text *arguments, const uint64_t *operands,
                              const char *name);

#endif
