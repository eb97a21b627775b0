/* Feedback that edges of the unwinder cannot give. A wrong stack often takes the same path as a
 * right one, and differs only in what the target did meanwhile. Each feature is about the
 * timeline's events, the schedule or the outcome in general, and none is about one bug. */
#ifndef SR_SEARCH_MUTATE_FEATURES_H
#define SR_SEARCH_MUTATE_FEATURES_H

#include "search/mutate/execution.h"

/* An engine clears and scans them all on each execution, and a long run sets a few thousand. */
enum { SR_FEATURE_COUNTERS = 1 << 14 };

/* Sets a counter to 1 for each feature of the latest run. */
void sr_features_note(uint8_t counters[SR_FEATURE_COUNTERS], struct sr_execution *execution);
/* The same for what the unwinder read and answered. They stand in for edges where there are none.
 */
void sr_features_note_behaviour(uint8_t counters[SR_FEATURE_COUNTERS],
                                const struct sr_execution *execution);

#endif
