/* Makes an interpreter's layout, by compiling layouts/probe.c against its headers. */
#ifndef SR_CPYTHON_LIVE_PROBE_H
#define SR_CPYTHON_LIVE_PROBE_H

#include "base/text.h"
#include "cpython/live/pythons.h"

/* Replaces *text with a layout file's content, and *layout with what it says. The compiler is $CC,
 * or else the first of cc, clang and gcc. */
bool sr_probe_layout(const struct sr_python *python, struct sr_text *text, struct sr_layout *layout,
                     struct sr_error *error);

#endif
