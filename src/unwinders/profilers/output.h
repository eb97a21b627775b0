/* Reads what a profiler printed for one sample. It may hold any bytes from a torn target. */
#ifndef SR_UNWINDERS_PROFILERS_OUTPUT_H
#define SR_UNWINDERS_PROFILERS_OUTPUT_H

#include "unwinders/profilers/output_mojo.h"

enum sr_output_format {
    SR_OUTPUT_JSON,
    SR_OUTPUT_PY_SPY,
    SR_OUTPUT_AUSTIN, /* collapsed stacks, or MOJO if the first sample starts with its header */
    SR_OUTPUT_PYSTACK,
    SR_OUTPUT_PY_SPY_RECORD,
    SR_OUTPUT_FORMAT_COUNT
};

/* Reads the samples of one process, in order. Set `format`, and zero the rest. */
struct sr_output_reader {
    enum sr_output_format format;
    struct sr_mojo *mojo; /* or null */
};

/* Makes it ready for another process. It then holds no memory. */
void sr_output_reader_restart(struct sr_output_reader *reader);

/* Reports the stacks to the host, and what it can of doubtful output. With a null host it looks
 * only at the form. Fills *cause unless the output fits. */
enum sr_output_fit sr_output_read(struct sr_output_reader *reader, struct sr_slice output,
                                  struct sr_host *host, struct sr_error *cause);

/* Whether output in this format can be SR_OUTPUT_DOUBTFUL. */
bool sr_output_can_be_doubtful(enum sr_output_format format);

#endif
