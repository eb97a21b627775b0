/* The stores that change nothing, because those bytes are there already. They are common, since
 * CPython builds each frame on the remains of the last. */
#ifndef SR_SEARCH_EXPLORE_IDLE_STORES_H
#define SR_SEARCH_EXPLORE_IDLE_STORES_H

#include "engine/timeline/timeline.h"

/* A new array with a flag for each event. Release it with free(). The flags hold only for a run in
 * which the unwinder writes nothing. */
bool *sr_idle_stores_new(const struct sr_timeline *timeline);

#endif
