/* The first line of each of our text formats, such as "stackrace case 1". */
#ifndef SR_BASE_FORMAT_LINE_H
#define SR_BASE_FORMAT_LINE_H

#include "base/error.h"
#include "base/slice.h"

/* Whether the first line with content names this format, in any version. */
bool sr_format_line_names(struct sr_slice text, const char *format);

/* Takes that line. Returns its version, from 1 to `newest`, or 0 after an error that says what
 * the file is instead. `source` names the text in errors. */
unsigned sr_format_line_take(struct sr_lines *lines, const char *format, unsigned newest,
                             const char *source, struct sr_error *error);

#endif
