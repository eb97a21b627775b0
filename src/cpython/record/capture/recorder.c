#include "cpython/record/capture/recorder.h"

#include "cpython/record/capture/capture.h"

bool sr_record(const struct sr_record_options *options, struct sr_recording *recording,
               struct sr_record_report *report, struct sr_error *error) {
    struct sr_capture capture = {0};
    sr_recording_release(recording);
    bool recorded =
        sr_capture_start(&capture, options, options->argv, error) &&
        sr_capture_run_to_window(&capture, options->whole && options->after == 0, error) &&
        sr_capture_hold(&capture) && sr_capture_record(&capture);
    sr_tracee_kill(&capture.tracee);
    recorded = recorded && sr_capture_finish(&capture, recording, report);
    sr_capture_release(&capture);
    return recorded;
}
