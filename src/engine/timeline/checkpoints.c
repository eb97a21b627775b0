#include "engine/timeline/checkpoints.h"

#include "base/copy.h"
#include "engine/timeline/pages.h"

enum {
    /* Events of one page. Its checkpoints then take a quarter of the room that its events do. */
    CHECKPOINT_INTERVAL = 512,
    PREFETCH_DISTANCE = 8, /* a page's events lie far apart */
};

/* A page after the first `done` of its events. */
struct page_copy {
    size_t done;
    bool mapped;
    uint8_t bytes[SR_PAGE];
};

struct page_history {
    uint64_t address;
    /* Until the page is first read these are only its stores, and lie in the common array. */
    struct sr_instants events;
    SR_ARRAY(struct page_copy *) checkpoints; /* made as they are first passed */
    struct page_copy *latest;                 /* where it was last read; null before that */
};

struct sr_checkpoints {
    const struct sr_timeline *timeline;
    struct sr_pages positions; /* its entries are positions in `pages`, plus 1 */
    SR_ARRAY(struct page_history) pages;
    sr_instant *stores;
    struct sr_instants mappings;
    struct sr_instants conditions; /* the tests and the guarded events */
    uint8_t *holds;                /* a bit for each event, which is set only for conditions */
};

size_t sr_instants_before(const struct sr_instants *instants, sr_instant instant) {
    size_t low = 0;
    for (size_t high = instants->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (instants->items[middle] < instant)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t page_start(uint64_t address) {
    return address - address % SR_PAGE;
}

/* The pointer lasts until the next call. */
static struct page_history *history_of(struct sr_checkpoints *memory, uint64_t address) {
    uint32_t *position = sr_pages_entry(&memory->positions, address, true);
    if (*position == 0) {
        *SR_PUSH(memory->pages) = (struct page_history){.address = page_start(address)};
        *position = (uint32_t)memory->pages.count;
    }
    return &memory->pages.items[*position - 1];
}

/* ---- One page ---- */

static void add_mappings(const struct sr_checkpoints *memory, struct page_history *page) {
    struct sr_instants stores = page->events, all = {0};
    size_t next = 0;
    for (size_t i = 0; i <= memory->mappings.count; i++) {
        bool is_past_all = i == memory->mappings.count;
        sr_instant instant = is_past_all ? SR_FOREVER : memory->mappings.items[i];
        const struct sr_event *events = memory->timeline->events.items;
        if (!is_past_all && page->address - events[instant].address >= events[instant].size)
            continue;
        while (next < stores.count && stores.items[next] < instant)
            *SR_PUSH(all) = stores.items[next++];
        if (!is_past_all)
            *SR_PUSH(all) = instant;
    }
    page->events = all;
}

void sr_apply_event(const struct sr_timeline *timeline, const struct sr_event *event,
                    uint64_t address, void *copy, size_t size) {
    uint64_t from = SR_MAX(event->address, address), sum = 0;
    uint8_t *place = (uint8_t *)copy + (from - address);
    size = SR_MIN(event->address + event->size, address + size) - from;
    if (event->kind == SR_EVENT_STORE) {
        sr_copy_own(place,
                    (const uint8_t *)sr_event_bytes(timeline, event) + (from - event->address),
                    size);
        return;
    }
    size = SR_MIN(size, sizeof sum);
    memcpy(&sum, place, size);
    sum += event->value;
    memcpy(place, &sum, size);
}

bool sr_checkpoints_holds(const struct sr_checkpoints *memory, sr_instant condition) {
    return memory->holds[condition / 8] >> condition % 8 & 1;
}

static void apply_to_page(const struct sr_checkpoints *memory, sr_instant instant, uint64_t page,
                          struct page_copy *copy) {
    const struct sr_event *event = &memory->timeline->events.items[instant];
    if (event->guarded && !sr_checkpoints_holds(memory, instant))
        return;
    if (sr_event_is_mapping(event)) {
        copy->mapped = event->kind == SR_EVENT_MAP;
        memset(copy->bytes, 0, SR_PAGE);
    } else {
        sr_apply_event(memory->timeline, event, page, copy->bytes, SR_PAGE);
    }
}

static struct page_copy *duplicate(const struct page_copy *copy) {
    return memcpy(sr_require_memory(malloc(sizeof *copy)), copy, sizeof *copy);
}

static struct page_history *open_page(struct sr_checkpoints *memory, uint64_t address) {
    struct page_history *page = history_of(memory, address);
    if (page->latest == NULL) {
        add_mappings(memory, page);
        page->latest = sr_alloc(sizeof *page->latest);
    }
    return page;
}

struct sr_instants sr_checkpoints_events(struct sr_checkpoints *memory, uint64_t address) {
    return open_page(memory, address)->events;
}

static const struct page_copy *seek(const struct sr_checkpoints *memory, struct page_history *page,
                                    sr_instant instant) {
    struct page_copy *copy = page->latest;
    const sr_instant *instants = page->events.items;
    if ((copy->done == 0 || instants[copy->done - 1] < instant) &&
        (copy->done == page->events.count || instants[copy->done] >= instant))
        return copy;
    size_t wanted = sr_instants_before(&page->events, instant);
    size_t passed = SR_MIN(wanted / CHECKPOINT_INTERVAL, page->checkpoints.count);
    if (passed > 0 && (copy->done > wanted || copy->done < passed * CHECKPOINT_INTERVAL))
        *copy = *page->checkpoints.items[passed - 1];
    else if (copy->done > wanted)
        copy->done = copy->mapped = 0;
    const struct sr_event *events = memory->timeline->events.items;
    while (copy->done < wanted) {
        __builtin_prefetch(&events[instants[SR_MIN(copy->done + PREFETCH_DISTANCE, wanted - 1)]]);
        apply_to_page(memory, instants[copy->done++], page->address, copy);
        if (copy->done == (page->checkpoints.count + 1) * CHECKPOINT_INTERVAL)
            *SR_PUSH(page->checkpoints) = duplicate(copy);
    }
    return copy;
}

size_t sr_checkpoints_read(struct sr_checkpoints *memory, sr_instant instant, uint64_t address,
                           void *buffer, size_t length) {
    size_t done = 0;
    for (size_t part = 0; done < length; done += part) {
        const struct page_copy *copy = seek(memory, open_page(memory, address + done), instant);
        if (!copy->mapped)
            break;
        size_t offset = (address + done) % SR_PAGE;
        part = SR_MIN(length - done, SR_PAGE - offset);
        memcpy((uint8_t *)buffer + done, copy->bytes + offset, part);
    }
    return done;
}

/* ---- The index ---- */

/* It only counts each page's stores until they have their room. Returns how many there are. */
static size_t sort_stores(struct sr_checkpoints *memory) {
    size_t total = 0;
    for (sr_instant now = 0; now < sr_timeline_end(memory->timeline); now++) {
        const struct sr_event *event = &memory->timeline->events.items[now];
        if (memory->stores == NULL && (event->guarded || event->kind == SR_EVENT_TEST))
            *SR_PUSH(memory->conditions) = now;
        if (memory->stores == NULL && sr_event_is_mapping(event))
            *SR_PUSH(memory->mappings) = now;
        if (event->kind != SR_EVENT_STORE && event->kind != SR_EVENT_ADD)
            continue;
        for (uint64_t page = page_start(event->address); page < event->address + event->size;
             page += SR_PAGE, total++) {
            struct sr_instants *events = &history_of(memory, page)->events;
            if (events->items != NULL)
                events->items[events->count] = now;
            events->count++;
        }
    }
    return total;
}

/* A test reads only earlier events, so they can be decided in order. */
static void decide_conditions(struct sr_checkpoints *memory) {
    size_t strands = memory->timeline->truth.strands.count;
    bool *tests = sr_alloc(strands + 1); /* the last serves events that have no strand */
    for (size_t i = 0; i < memory->conditions.count; i++) {
        sr_instant now = memory->conditions.items[i];
        const struct sr_event *event = &memory->timeline->events.items[now];
        bool *holds = &tests[SR_MIN((size_t)event->strand, strands)];
        if (event->kind == SR_EVENT_TEST) {
            uint64_t word = 0;
            sr_checkpoints_read(memory, now, event->address, &word, sizeof word);
            *holds = word == event->value;
        }
        memory->holds[now / 8] |= (uint8_t)(*holds << now % 8);
    }
    free(tests);
}

struct sr_instants sr_checkpoints_conditions(const struct sr_checkpoints *memory) {
    return memory->conditions;
}

struct sr_checkpoints *sr_checkpoints_new(const struct sr_timeline *timeline) {
    struct sr_checkpoints *memory = sr_alloc(sizeof *memory);
    memory->timeline = timeline;
    memory->holds = sr_alloc(timeline->events.count / 8 + 1);
    size_t capacity = 0;
    sr_instant *room = sr_grow(NULL, &capacity, sort_stores(memory) + 1, sizeof *room);
    memory->stores = room;
    for (size_t i = 0; i < memory->pages.count; i++) {
        struct sr_instants *events = &memory->pages.items[i].events;
        events->items = room;
        room += events->count;
        events->count = 0;
    }
    sort_stores(memory);
    decide_conditions(memory);
    return memory;
}

void sr_checkpoints_free(struct sr_checkpoints *memory) {
    if (memory == NULL)
        return;
    for (size_t i = 0; i < memory->pages.count; i++) {
        struct page_history *page = &memory->pages.items[i];
        for (size_t j = 0; j < page->checkpoints.count; j++)
            free(page->checkpoints.items[j]);
        SR_RELEASE(page->checkpoints);
        if (page->latest != NULL)
            SR_RELEASE(page->events);
        free(page->latest);
    }
    sr_pages_release(&memory->positions);
    SR_RELEASE(memory->pages);
    SR_RELEASE(memory->mappings);
    SR_RELEASE(memory->conditions);
    free(memory->stores);
    free(memory->holds);
    free(memory);
}
