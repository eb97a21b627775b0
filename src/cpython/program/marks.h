/* Finds a program's statements in its recording. Private to src/cpython/program. */
#ifndef SR_CPYTHON_PROGRAM_MARKS_H
#define SR_CPYTHON_PROGRAM_MARKS_H

#include "cpython/program/run.h"

/* Fills run->marks from the lines of the true stacks. Returns the action of a statement that never
 * ran, or null. */
const struct sr_action *sr_find_marks(struct sr_real_run *run);

#endif
