/* Time, for deadlines and figures. No result depends on it. */
#ifndef SR_BASE_CLOCK_H
#define SR_BASE_CLOCK_H

#include <time.h>

/* Seconds on a steady clock. */
static inline double sr_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
