/* The documented JSON format, and py-spy's. Each fails if the output is not in its format. */
#ifndef SR_UNWINDERS_PROFILERS_OUTPUT_JSON_H
#define SR_UNWINDERS_PROFILERS_OUTPUT_JSON_H

#include "engine/runner/host.h"

bool sr_output_report_json(struct sr_slice output, struct sr_host *host, struct sr_error *error);
bool sr_output_report_py_spy(struct sr_slice output, struct sr_host *host, struct sr_error *error);
/* Whether it is one whole JSON value. */
bool sr_output_is_json(struct sr_slice output, struct sr_error *error);

#endif
