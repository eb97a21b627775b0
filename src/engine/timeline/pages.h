/* A sparse page table over the whole address space. */
#ifndef SR_ENGINE_TIMELINE_PAGES_H
#define SR_ENGINE_TIMELINE_PAGES_H

#include "engine/timeline/timeline.h"

enum { SR_PAGE_GROUP_PAGES = 64, SR_RECENT_GROUPS = 64 };

/* Pages are numbered, not pointed to. A mapped page takes no room until it is written. */
enum { SR_PAGE_UNMAPPED, SR_PAGE_ZERO, SR_FIRST_PRIVATE_PAGE };

struct sr_page_group {
    uint64_t number;
    uint32_t pages[SR_PAGE_GROUP_PAGES];
};

struct sr_page {
    uint8_t *bytes;
    uint32_t dirty_from, dirty_to; /* the rest is still zero, so reuse need not clear it */
};

/* All zeros is an empty table. */
struct sr_pages {
    SR_ARRAY(struct sr_page_group) groups;
    SR_ARRAY(uint32_t) index;          /* open addressing: a group's position plus 1, or 0 */
    uint32_t recent[SR_RECENT_GROUPS]; /* by its number: a guess at a group's position */
    SR_ARRAY(struct sr_page) pool;
    uint32_t taken;           /* from the start of the pool, since it was cleared */
    SR_ARRAY(uint32_t) spare; /* of those, the ones given back */
};

/* For sr_pages_entry. */
struct sr_page_group *sr_pages_find_group(struct sr_pages *pages, uint64_t number, bool create);

/* The entry for the page at `address`. Without `create`, null if nothing near it was ever mapped.
 * The pointer lasts until the next call. */
static inline uint32_t *sr_pages_entry(struct sr_pages *pages, uint64_t address, bool create) {
    uint64_t number = address / SR_PAGE / SR_PAGE_GROUP_PAGES;
    uint32_t guess = pages->recent[number % SR_RECENT_GROUPS];
    struct sr_page_group *group =
        guess < pages->groups.count && pages->groups.items[guess].number == number
            ? &pages->groups.items[guess]
            : sr_pages_find_group(pages, number, create);
    return group == NULL ? NULL : &group->pages[address / SR_PAGE % SR_PAGE_GROUP_PAGES];
}

/* A private page of zeros. */
uint32_t sr_pages_take(struct sr_pages *pages);
void sr_pages_give_back(struct sr_pages *pages, uint32_t page);

static inline struct sr_page *sr_pages_get(struct sr_pages *pages, uint32_t page) {
    return &pages->pool.items[page - SR_FIRST_PRIVATE_PAGE];
}

/* Unmaps everything, takes every page back and keeps the room. */
void sr_pages_clear(struct sr_pages *pages);
void sr_pages_release(struct sr_pages *pages);

#endif
