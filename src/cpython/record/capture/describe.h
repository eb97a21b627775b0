/* Finds out about the held process of a window: its interpreter, its symbols and its files. */
#ifndef SR_CPYTHON_RECORD_CAPTURE_DESCRIBE_H
#define SR_CPYTHON_RECORD_CAPTURE_DESCRIBE_H

#include "cpython/live/attach.h"
#include "cpython/record/capture/window.h"
#include "cpython/record/recording.h"

/* Clears the timeline, and gives it its layout, runtime and symbols. */
bool sr_describe_attached(const struct sr_attached *process, struct sr_timeline *timeline,
                          struct sr_error *error);
/* The same for the trace's. `layout` may be null. If asyncio is imported in the window, its symbols
 * are added then. */
bool sr_describe_interpreter(struct sr_window *window, const struct sr_layout *layout);

/* Sets the recording's pid, executable, directory and arguments. */
void sr_describe_process(struct sr_window *window, char *const *argv,
                         struct sr_recording *recording);

#endif
