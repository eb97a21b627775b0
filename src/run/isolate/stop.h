/* When a search stops early: at a deadline, or on Ctrl-C. */
#ifndef SR_RUN_ISOLATE_STOP_H
#define SR_RUN_ISOLATE_STOP_H

#include <stdbool.h>

#include "base/clock.h"

/* The time `seconds` from now. 0 seconds gives 0, which is no deadline. */
double sr_deadline_in(double seconds);

/* From now on the first SIGINT or SIGTERM only asks searches to stop, so that they save what they
 * have found. Another, a second or more later, ends the process. So does the end of `grace`
 * seconds, unless that is 0, in case the process is blocked or busy where nothing asks. */
void sr_catch_interrupts(unsigned grace);
bool sr_interrupted(void);

/* Whether the deadline has passed or the user has interrupted. */
bool sr_should_stop(double deadline);

#endif
