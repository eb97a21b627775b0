/* Austin's collapsed stacks and pystack's tracebacks. */
#ifndef SR_UNWINDERS_PROFILERS_OUTPUT_TEXT_H
#define SR_UNWINDERS_PROFILERS_OUTPUT_TEXT_H

#include "engine/runner/host.h"

/* Neither format escapes a name or a path, so a torn one can spoil the lines around it. */
enum sr_output_fit {
    SR_OUTPUT_FITS,
    SR_OUTPUT_DOUBTFUL, /* empty or malformed, in a way that a race could explain */
    SR_OUTPUT_FOREIGN,  /* another format, or cut short: no content of a target explains it */
};

/* Each fills *cause unless the output fits. */
enum sr_output_fit sr_output_check_austin(struct sr_slice output, struct sr_error *cause);
enum sr_output_fit sr_output_check_pystack(struct sr_slice output, struct sr_error *cause);

/* Each skips what it does not know. */
void sr_output_report_austin(struct sr_slice output, struct sr_host *host);
void sr_output_report_pystack(struct sr_slice output, struct sr_host *host);

#endif
