/* Works out what a trace means: its truth, its objects and the fields that its stores write. */
#ifndef SR_CPYTHON_RECORD_ANNOTATE_H
#define SR_CPYTHON_RECORD_ANNOTATE_H

#include "cpython/record/trace.h"

/* Completes the trace's timeline, which has its runtime and its symbols. Its events then name
 * strands, not threads. Fails if the truth differs from one of the interpreter's accounts. */
bool sr_annotate(struct sr_trace *trace, struct sr_error *error);

#endif
