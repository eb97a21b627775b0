/* Finds the object of a timeline that lies at an address. */
#ifndef SR_ENGINE_TIMELINE_OBJECT_LOOKUP_H
#define SR_ENGINE_TIMELINE_OBJECT_LOOKUP_H

#include "engine/timeline/timeline.h"

struct sr_object_lookup_entry {
    uint32_t object, next;
};

/* All zeros is ready for use. It indexes a timeline when first asked about it. */
struct sr_object_lookup {
    uint64_t revision;
    SR_ARRAY(uint32_t) buckets;
    SR_ARRAY(struct sr_object_lookup_entry) entries;
};

/* The newest object that holds `address` and is alive at `instant`; failing that, the one that
 * was there last; failing that, null. */
const struct sr_object *sr_object_lookup_find(struct sr_object_lookup *lookup,
                                              const struct sr_timeline *timeline, uint64_t address,
                                              sr_instant instant);
void sr_object_lookup_release(struct sr_object_lookup *lookup);

#endif
