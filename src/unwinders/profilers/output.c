#include "unwinders/profilers/output.h"

#include "unwinders/profilers/output_json.h"

bool sr_output_report(enum sr_output_format format, struct sr_slice output, struct sr_host *host,
                      struct sr_error *error) {
    struct sr_error cause;
    if (sr_output_can_be_doubtful(format) &&
        sr_output_check(format, output, &cause) == SR_OUTPUT_FOREIGN)
        return sr_fail(error, "%s", cause.text);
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

enum sr_output_fit sr_output_check(enum sr_output_format format, struct sr_slice output,
                                   struct sr_error *cause) {
    if (format == SR_OUTPUT_AUSTIN)
        return sr_output_check_austin(output, cause);
    if (format == SR_OUTPUT_PYSTACK)
        return sr_output_check_pystack(output, cause);
    return sr_output_is_json(output, cause) ? SR_OUTPUT_FITS : SR_OUTPUT_FOREIGN;
}

bool sr_output_can_be_doubtful(enum sr_output_format format) {
    return format == SR_OUTPUT_AUSTIN || format == SR_OUTPUT_PYSTACK;
}
