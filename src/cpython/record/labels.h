/* Says which field each store of a recording writes. */
#ifndef SR_CPYTHON_RECORD_LABELS_H
#define SR_CPYTHON_RECORD_LABELS_H

#include "engine/timeline/timeline.h"

/* A store in the window takes the first field that it writes in the newest living object that
 * holds its address. The objects must be in order of birth. */
void sr_label_events(struct sr_timeline *timeline);

#endif
