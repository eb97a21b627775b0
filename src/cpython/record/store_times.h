/* When each word of memory was last written. */
#ifndef SR_CPYTHON_RECORD_STORE_TIMES_H
#define SR_CPYTHON_RECORD_STORE_TIMES_H

#include "cpython/record/address_map.h"
#include "engine/timeline/timeline.h"

enum { SR_RECENT_TIMED_PAGES = 64 };

/* All zeros is ready for use. */
struct sr_store_times {
    SR_ARRAY(sr_instant) words;       /* a page's worth at a time */
    struct sr_address_map pages;      /* by page number: where its words end */
    struct sr_address_map misaligned; /* by the address of a store that starts inside a word */
    struct sr_address_entry recent[SR_RECENT_TIMED_PAGES]; /* of `pages` */
};

void sr_store_times_note(struct sr_store_times *times, const struct sr_event *store,
                         sr_instant now);
/* For the last store to that word, or if the address is inside a word, for the last that started
 * there. 0 if there was none. */
sr_instant sr_store_times_get(const struct sr_store_times *times, uint64_t address);
void sr_store_times_release(struct sr_store_times *times);

#endif
