/* What a profiler's exit means. `status` is from waitpid, and `errors` is its standard error. */
#ifndef SR_UNWINDERS_PROFILERS_EXIT_STATUS_H
#define SR_UNWINDERS_PROFILERS_EXIT_STATUS_H

#include "base/text.h"

/* Writes a short name for the end, such as "SEGV", "heap-use-after-free", "panic", "uncaught
 * IndexError" or "exit status 1", which holds nothing that differs between runs. Returns whether it
 * is a crash rather than an orderly exit. */
bool sr_exit_status_name_crash(int status, struct sr_slice errors, char *kind, size_t size);

/* Whether a sanitizer or a panic has begun its report. */
bool sr_exit_status_announces_crash(struct sr_slice errors);

/* Appends its message, or failing that the name of the end. */
void sr_exit_status_explain(int status, struct sr_slice errors, struct sr_text *text);
/* Appends the start of a message as one line without colours. */
void sr_exit_status_quote(struct sr_slice message, struct sr_text *text);

#endif
