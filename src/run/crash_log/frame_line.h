/* One line of a native backtrace. */
#ifndef SR_RUN_CRASH_LOG_FRAME_LINE_H
#define SR_RUN_CRASH_LOG_FRAME_LINE_H

#include "run/identity/crash.h"

/* Parses what follows the frame's number, such as "0x5591 in ns::f<int>(char*) /src/f.cc:12:3".
 * False if it names neither a function nor a module. */
bool sr_frame_line_parse(const char *text, struct sr_crash_frame *frame);

/* Sets the frame's file and line from the last "FILE.EXT:LINE" in `text`, if there is one. */
void sr_frame_line_locate(const char *text, struct sr_crash_frame *frame);

#endif
