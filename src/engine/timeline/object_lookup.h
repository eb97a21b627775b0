/* Finds the object of a timeline that lies at an address. */
#ifndef SR_ENGINE_TIMELINE_OBJECT_LOOKUP_H
#define SR_ENGINE_TIMELINE_OBJECT_LOOKUP_H

#include "engine/timeline/timeline.h"

/* A bucket lists its objects newest first. A recording may have a million frames at one address. */
struct sr_object_lookup_entry {
    uint32_t object, next;
    uint32_t depth, jump; /* skew-binary jump pointers, to reach an instant in log time */
    uint32_t next_alive;  /* the next entry whose object was alive at this one's birth */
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
