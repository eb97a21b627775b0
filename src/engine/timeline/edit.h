/* Changes a finished timeline, and moves its instants to match. Nothing here allocates, so its
 * arrays may be borrowed. It must have no steps, gaps or omissions. */
#ifndef SR_ENGINE_TIMELINE_EDIT_H
#define SR_ENGINE_TIMELINE_EDIT_H

#include "engine/timeline/timeline.h"

/* Makes it what it would be if it had ended at that instant. */
void sr_timeline_truncate(struct sr_timeline *timeline, sr_instant end);
/* Adds an event at that instant, and keeps the truth as it was there. `events` must have room. */
void sr_timeline_insert(struct sr_timeline *timeline, sr_instant instant, struct sr_event event);

#endif
