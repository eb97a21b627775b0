/* Reads what a profiler printed for one sample. It may hold any bytes from a torn target. */
#ifndef SR_UNWINDERS_PROFILERS_OUTPUT_H
#define SR_UNWINDERS_PROFILERS_OUTPUT_H

#include "unwinders/profilers/output_text.h"

enum sr_output_format { SR_OUTPUT_JSON, SR_OUTPUT_PY_SPY, SR_OUTPUT_AUSTIN, SR_OUTPUT_PYSTACK };

/* Reports the stacks in `output` to the host. Fails if the output is not in that format, but
 * reports what it can of doubtful output. */
bool sr_output_report(enum sr_output_format format, struct sr_slice output, struct sr_host *host,
                      struct sr_error *error);

/* Looks at the output's form, and reports nothing. Fills *cause unless it fits. */
enum sr_output_fit sr_output_check(enum sr_output_format format, struct sr_slice output,
                                   struct sr_error *cause);
/* Whether output in this format can be SR_OUTPUT_DOUBTFUL. */
bool sr_output_can_be_doubtful(enum sr_output_format format);

#endif
