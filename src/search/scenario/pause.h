/* The pauses of a free run. They sleep, so that on one core the other thread gets to run. */
#ifndef SR_SEARCH_SCENARIO_PAUSE_H
#define SR_SEARCH_SCENARIO_PAUSE_H

#include <sys/prctl.h>
#include <time.h>

#include "base/random.h"

/* For this thread and those that it starts. The default slack is as long as a sample. */
static inline void sr_make_pauses_precise(void) {
    prctl(PR_SET_TIMERSLACK, 1);
}

/* Up to three samples: a pause must now and then hold a whole one, or no cache would be filled. */
static inline double sr_random_pause(struct sr_random *random, double sample_seconds) {
    return sample_seconds * (double)sr_random_below(random, 3000) / 1000;
}

static inline void sr_pause(double seconds) {
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

#endif
