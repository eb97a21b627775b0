/* The documented JSON format, and py-spy's. Each fails if the output is not in its format. */
#ifndef SR_UNWINDERS_PROFILERS_OUTPUT_JSON_H
#define SR_UNWINDERS_PROFILERS_OUTPUT_JSON_H

#include "unwinders/profilers/output_text.h"

bool sr_output_report_json(struct sr_slice output, struct sr_host *host, struct sr_error *error);
bool sr_output_report_py_spy(struct sr_slice output, struct sr_host *host, struct sr_error *error);
/* What `py-spy record --format speedscope` prints of one sample: the profile, among its messages.
 * It is doubtful if it has neither a thread nor an error. The host may be null. */
enum sr_output_fit sr_output_read_py_spy_record(struct sr_slice output, struct sr_host *host,
                                                struct sr_error *cause);
/* Whether it is one whole JSON value. */
bool sr_output_is_json(struct sr_slice output, struct sr_error *error);

#endif
