/* Checks everything about a recording that its readers take for granted. */
#ifndef SR_CPYTHON_RECORD_VALIDATE_H
#define SR_CPYTHON_RECORD_VALIDATE_H

#include "cpython/record/recording.h"

/* A constant phrase for the first thing that is wrong, or null. */
const char *sr_recording_fault(const struct sr_recording *recording);

#endif
