/* The seccomp filter that hands a profiler's dealings with its target to us. It keeps a test
 * faithful and other processes undisturbed. It is no defence against a hostile program. */
#ifndef SR_UNWINDERS_PROFILERS_FILTER_H
#define SR_UNWINDERS_PROFILERS_FILTER_H

#include <stdbool.h>

/* The target's mem file is opened as one of these descriptors, so that the filter can pass every
 * other read untouched. They are the highest that the usual limit of 1024 allows. */
enum { SR_MEM_FILES = 16, SR_FIRST_MEM_FILE = 1024 - SR_MEM_FILES };

/* Filters the calling process and its descendants, with no privilege needed. Returns the
 * descriptor on which their calls arrive, or -1 with errno set. */
int sr_filter_install(bool intercept_sleep);

/* Asks that a call and its answer switch processes without changing CPU, where Linux can. */
void sr_filter_wake_on_same_cpu(int listener);

#endif
