/* When a search stops early: at a deadline, or on Ctrl-C. */
#ifndef SR_RUN_ISOLATE_STOP_H
#define SR_RUN_ISOLATE_STOP_H

#include <stdbool.h>

#include "base/clock.h"

/* The time `seconds` from now. 0 seconds gives 0, which is no deadline. */
double sr_deadline_in(double seconds);

/* From now on the first SIGINT or SIGTERM only asks searches to stop, so that they save what they
 * have found. A second one ends the process. */
void sr_catch_interrupts(void);
bool sr_interrupted(void);

/* Whether the deadline has passed or the user has interrupted. */
bool sr_should_stop(double deadline);

#endif
