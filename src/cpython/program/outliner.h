/* Sorts a case's actions into the bodies of an outline. */
#ifndef SR_CPYTHON_PROGRAM_OUTLINER_H
#define SR_CPYTHON_PROGRAM_OUTLINER_H

#include "cpython/program/outline.h"

/* Fills an empty outline. False if no program can do what the case does: the error then names
 * `source` and the step's line. */
bool sr_outline_make(struct sr_outline *outline, const struct sr_case *test_case,
                     const struct sr_actions *actions, const char *source, struct sr_error *error);

#endif
