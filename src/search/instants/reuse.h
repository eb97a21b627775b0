/* Finds where one object takes another's place. An unwinder that saw the old one in use may have
 * cached it, and is wrong when it sees the new one. */
#ifndef SR_SEARCH_INSTANTS_REUSE_H
#define SR_SEARCH_INSTANTS_REUSE_H

#include "engine/timeline/timeline.h"

struct sr_reuse {
    enum sr_kind old_kind, new_kind;
    sr_instant old_in_use, new_in_use; /* the first is the earlier */
};

typedef SR_ARRAY(struct sr_reuse) sr_reuses;

/* Appends one for each object that is born at a dead one's address, or that is a new table of
 * thread-local copies for some code. A frame counts only where the dead one ran other code. */
void sr_reuses_find(sr_reuses *reuses, const struct sr_timeline *timeline);

#endif
