#include "unwinders/profilers/output.h"

#include "unwinders/profilers/output_json.h"

void sr_output_reader_restart(struct sr_output_reader *reader) {
    sr_mojo_free(reader->mojo);
    reader->mojo = NULL;
}

static enum sr_output_fit read_text(enum sr_output_format format, struct sr_slice output,
                                    struct sr_host *host, struct sr_error *cause) {
    bool austin = format == SR_OUTPUT_AUSTIN;
    enum sr_output_fit fit =
        (austin ? sr_output_check_austin : sr_output_check_pystack)(output, cause);
    if (host != NULL && fit != SR_OUTPUT_FOREIGN)
        (austin ? sr_output_report_austin : sr_output_report_pystack)(output, host);
    return fit;
}

enum sr_output_fit sr_output_read(struct sr_output_reader *reader, struct sr_slice output,
                                  struct sr_host *host, struct sr_error *cause) {
    enum sr_output_format format = reader->format;
    if (format == SR_OUTPUT_AUSTIN && reader->mojo == NULL && sr_mojo_recognise(output))
        reader->mojo = sr_mojo_new();
    if (reader->mojo != NULL)
        return sr_mojo_read(reader->mojo, output, host, cause);
    if (format == SR_OUTPUT_AUSTIN || format == SR_OUTPUT_PYSTACK)
        return read_text(format, output, host, cause);
    if (format == SR_OUTPUT_PY_SPY_RECORD)
        return sr_output_read_py_spy_record(output, host, cause);
    bool fits = host == NULL               ? sr_output_is_json(output, cause)
                : format == SR_OUTPUT_JSON ? sr_output_report_json(output, host, cause)
                                           : sr_output_report_py_spy(output, host, cause);
    return fits ? SR_OUTPUT_FITS : SR_OUTPUT_FOREIGN;
}

bool sr_output_can_be_doubtful(enum sr_output_format format) {
    return format != SR_OUTPUT_JSON && format != SR_OUTPUT_PY_SPY;
}
