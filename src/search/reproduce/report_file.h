/* What a user sends: a log, a pasted issue, an error message or a core file. */
#ifndef SR_SEARCH_REPRODUCE_REPORT_FILE_H
#define SR_SEARCH_REPRODUCE_REPORT_FILE_H

#include "run/identity/crash.h"
#include "search/reproduce/frame_names.h"

/* All zeros is empty. */
struct sr_report {
    struct sr_crash crash;
    struct sr_text message; /* in place of a crash: text that has a profiler's error in it */
    bool is_core;
};

/* "-" is standard input. With `takes_messages`, text that shows no crash may be a message, and so
 * may `path` itself. The errors say what to collect. */
bool sr_report_read(const char *path, struct sr_modules_at_hand *modules, bool takes_messages,
                    struct sr_report *report, struct sr_error *error);

#endif
