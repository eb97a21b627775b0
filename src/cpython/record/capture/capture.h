/* The stages of making a recording, in order. A capture can go through them again, with another
 * process of the same program. */
#ifndef SR_CPYTHON_RECORD_CAPTURE_CAPTURE_H
#define SR_CPYTHON_RECORD_CAPTURE_CAPTURE_H

#include "cpython/record/capture/options.h"
#include "cpython/record/capture/window.h"
#include "cpython/record/recording.h"

/* It starts as zeros, and must not move. */
struct sr_capture {
    struct sr_record_options options;
    struct sr_text tool;
    struct sr_tracee tracee;
    struct sr_trace trace;
    struct sr_window window;
    struct sr_recording process; /* the description of the one that is being recorded */
    struct sr_recording first;   /* only its mappings, so that no file is identified twice */
};

/* Runs `command` in place of the options' own. */
bool sr_capture_start(struct sr_capture *capture, const struct sr_record_options *options,
                      char *const *command, struct sr_error *error);
/* With `at_start`, the window opens as the interpreter starts. The later stages use this `error`.
 */
bool sr_capture_run_to_window(struct sr_capture *capture, bool at_start, struct sr_error *error);
/* Chooses the recorder, and finds the interpreter. */
bool sr_capture_hold(struct sr_capture *capture);
bool sr_capture_record(struct sr_capture *capture);
/* Adds the truth, which needs the process no more. *recording must be empty. */
bool sr_capture_finish(struct sr_capture *capture, struct sr_recording *recording,
                       struct sr_record_report *report);

/* Kills the program. */
void sr_capture_release(struct sr_capture *capture);

#endif
