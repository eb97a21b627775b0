/* Reads what a profiler printed for one sample. It may hold any bytes from a torn target. */
#ifndef SR_UNWINDERS_PROFILERS_OUTPUT_H
#define SR_UNWINDERS_PROFILERS_OUTPUT_H

#include "engine/runner/host.h"

enum sr_output_format { SR_OUTPUT_JSON, SR_OUTPUT_PY_SPY, SR_OUTPUT_AUSTIN, SR_OUTPUT_PYSTACK };

/* Reports the stacks in `output` to the host. Fails if the output is not in that format. */
bool sr_output_report(enum sr_output_format format, struct sr_slice output, struct sr_host *host,
                      struct sr_error *error);

/* Reports that the whole sample failed, with the profiler's own words for the story. */
void sr_output_report_failure(struct sr_host *host, struct sr_slice message);

/* The formats that sr_output_report chooses from. The last two skip what they do not know. */
bool sr_output_report_json(struct sr_slice output, struct sr_host *host, struct sr_error *error);
bool sr_output_report_py_spy(struct sr_slice output, struct sr_host *host, struct sr_error *error);
void sr_output_report_austin(struct sr_slice output, struct sr_host *host);
void sr_output_report_pystack(struct sr_slice output, struct sr_host *host);

#endif
