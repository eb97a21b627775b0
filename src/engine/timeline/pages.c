#include "engine/timeline/pages.h"

#include <string.h>

#include "base/random.h"

static uint32_t *index_slot(struct sr_pages *pages, uint64_t group_number) {
    size_t mask = pages->index.count - 1;
    for (size_t i = sr_mix(group_number) & mask;; i = (i + 1) & mask) {
        uint32_t *slot = &pages->index.items[i];
        if (*slot == 0 || pages->groups.items[*slot - 1].number == group_number)
            return slot;
    }
}

static void rebuild_index(struct sr_pages *pages, size_t slots) {
    SR_RESERVE(pages->index, slots);
    pages->index.count = slots;
    memset(pages->index.items, 0, slots * sizeof(uint32_t));
    for (uint32_t i = 0; i < pages->groups.count; i++)
        *index_slot(pages, pages->groups.items[i].number) = i + 1;
}

struct sr_page_group *sr_pages_find_group(struct sr_pages *pages, uint64_t number, bool create) {
    if (pages->groups.count * 2 >= pages->index.count)
        rebuild_index(pages, SR_MAX(pages->index.count * 2, (size_t)32));
    uint32_t *slot = index_slot(pages, number);
    if (*slot == 0) {
        if (!create)
            return NULL;
        *SR_PUSH(pages->groups) = (struct sr_page_group){.number = number};
        *slot = (uint32_t)pages->groups.count;
    }
    pages->recent[number % SR_RECENT_GROUPS] = *slot - 1;
    return &pages->groups.items[*slot - 1];
}

uint32_t sr_pages_take(struct sr_pages *pages) {
    if (pages->spare.count == 0 && pages->taken == pages->pool.count)
        *SR_PUSH(pages->pool) = (struct sr_page){sr_alloc(SR_PAGE), SR_PAGE, 0};
    uint32_t number = pages->spare.count > 0 ? pages->spare.items[--pages->spare.count]
                                             : SR_FIRST_PRIVATE_PAGE + pages->taken++;
    struct sr_page *page = sr_pages_get(pages, number);
    if (page->dirty_from < page->dirty_to)
        memset(page->bytes + page->dirty_from, 0, page->dirty_to - page->dirty_from);
    page->dirty_from = SR_PAGE;
    page->dirty_to = 0;
    return number;
}

void sr_pages_give_back(struct sr_pages *pages, uint32_t page) {
    if (page >= SR_FIRST_PRIVATE_PAGE)
        *SR_PUSH(pages->spare) = page;
}

void sr_pages_clear(struct sr_pages *pages) {
    pages->groups.count = 0;
    pages->index.count = 0;
    pages->spare.count = 0;
    pages->taken = 0;
}

void sr_pages_release(struct sr_pages *pages) {
    for (size_t i = 0; i < pages->pool.count; i++)
        free(pages->pool.items[i].bytes);
    SR_RELEASE(pages->groups);
    SR_RELEASE(pages->index);
    SR_RELEASE(pages->pool);
    SR_RELEASE(pages->spare);
}
