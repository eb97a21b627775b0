/* Applies a case's pokes to the real objects. Private to src/cpython/program. */
#ifndef SR_CPYTHON_PROGRAM_POKES_H
#define SR_CPYTHON_PROGRAM_POKES_H

#include "cpython/program/run.h"

/* Adds an event for each, and moves the marks. The program never saw them, so it goes on as if
 * nothing had happened, like the model. Returns the action of a poke that has no object, or null.
 */
const struct sr_action *sr_apply_pokes(struct sr_real_run *run);

#endif
