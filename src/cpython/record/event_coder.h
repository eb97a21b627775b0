/* A recording's events, in about five bytes each before they are compressed. */
#ifndef SR_CPYTHON_RECORD_EVENT_CODER_H
#define SR_CPYTHON_RECORD_EVENT_CODER_H

#include "cpython/record/coder.h"
#include "engine/timeline/timeline.h"

enum { SR_SHORTEST_CODED_EVENT = 3 };

/* Writing stores nothing in the events. */
void sr_code_events(struct sr_coder *coder, struct sr_event *events, size_t count);

#endif
