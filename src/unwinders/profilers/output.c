#include "unwinders/profilers/output.h"

bool sr_output_report(enum sr_output_format format, struct sr_slice output, struct sr_host *host,
                      struct sr_error *error) {
    switch (format) {
    case SR_OUTPUT_JSON:
        return sr_output_report_json(output, host, error);
    case SR_OUTPUT_PY_SPY:
        return sr_output_report_py_spy(output, host, error);
    case SR_OUTPUT_AUSTIN:
        sr_output_report_austin(output, host);
        break;
    case SR_OUTPUT_PYSTACK:
        sr_output_report_pystack(output, host);
        break;
    }
    return true;
}

void sr_output_report_failure(struct sr_host *host, struct sr_slice message) {
    sr_report_partial(host);
    sr_answer_set_remark(host->answer, message);
}
