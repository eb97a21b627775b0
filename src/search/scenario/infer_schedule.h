/* Works out the circumstances of a sample whose target moves by itself.
 *
 * A contract counts advances, and a free target makes a store every few nanoseconds. But a store
 * matters only to an access that it touches. So the inference finds a schedule that would have
 * served the same bytes, and counts the advances of that. The count may be too high and is never
 * too low, so a breach in a free run is a breach in the engine too. */
#ifndef SR_SEARCH_SCENARIO_INFER_SCHEDULE_H
#define SR_SEARCH_SCENARIO_INFER_SCHEDULE_H

#include "engine/oracle/oracle.h"
#include "engine/timeline/timeline.h"

/* A store fell on the very bytes that were being copied. No promise covers that. */
#define SR_COUNTLESS_ADVANCES UINT32_MAX

struct sr_inferred_schedule {
    struct sr_circumstances circumstances;
    sr_instant served; /* where the equivalent schedule has the target now */
};

/* For a sample whose first access finds the target at `instant` or later. */
struct sr_inferred_schedule sr_infer_start(sr_instant instant);

/* Takes in one access, which began when the events before `during.first` were over, and ended
 * before any from `during.last` on began. Returns whether the schedule needs an advance for it. */
bool sr_infer_access(struct sr_inferred_schedule *inferred, const struct sr_timeline *timeline,
                     uint64_t address, size_t length, bool write, struct sr_period during);

#endif
