/* Rewrites the frames of other tools as a sanitizer's: "#3 0x7f12 name file:line". Private to
 * sr_crash_log_parse. */
#ifndef SR_RUN_CRASH_LOG_OTHER_FORMS_H
#define SR_RUN_CRASH_LOG_OTHER_FORMS_H

#include "base/text.h"

/* All zeros is ready for a log's first line. */
struct sr_rewriter {
    unsigned long next; /* the number of the next frame */
    bool in_rust, in_handler;
    uint64_t code_size; /* from the kernel's line: of the mapping that its offset is in */
    struct sr_text line;
};

/* Takes Rust's backtraces, faulthandler's C stack, glibc's backtrace_symbols and the kernel's line.
 * Returns any other line as it is. The result lasts until the next call. */
const char *sr_rewrite_line(struct sr_rewriter *rewriter, const char *line);

/* Appends the lines of a report by Datadog's crashtracker, in JSON. It may be cut short, have a
 * prefix on each line, or be quoted in a string. False if the log has none. */
bool sr_rewrite_crashtracker(struct sr_slice log, struct sr_text *lines);

#endif
