#include "cpython/record/trace.h"

void sr_trace_release(struct sr_trace *trace) {
    sr_timeline_release(&trace->timeline);
    SR_RELEASE(trace->tids);
    SR_RELEASE(trace->accounts);
    sr_text_release(&trace->account_text);
}
