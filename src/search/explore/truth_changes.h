/* The instants at which the oracle's view changes. Moving either end of a window on by one instant
 * cannot change the verdict on an answer, unless it moves onto a truth change. */
#ifndef SR_SEARCH_EXPLORE_TRUTH_CHANGES_H
#define SR_SEARCH_EXPLORE_TRUTH_CHANGES_H

#include "engine/timeline/schedule.h"
#include "engine/timeline/timeline.h"

/* A new array with a flag for each instant up to the end. Release it with free(). The instants
 * around the schedule's cues are truth changes too, since the caches differ on each side. */
bool *sr_truth_changes_new(const struct sr_timeline *timeline, const struct sr_schedule *schedule);

#endif
