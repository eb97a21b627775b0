/* Runs a Python program and records a window of it. docs/recording.md says how. */
#ifndef SR_CPYTHON_RECORD_CAPTURE_RECORDER_H
#define SR_CPYTHON_RECORD_CAPTURE_RECORDER_H

#include "cpython/record/capture/options.h"
#include "cpython/record/recording.h"

/* Replaces *recording. The program and its children are dead and reaped on return. The caller must
 * have no other child processes. */
bool sr_record(const struct sr_record_options *options, struct sr_recording *recording,
               struct sr_record_report *report, struct sr_error *error);

#endif
