#include "engine/timeline/checkpoints.h"

#include "base/copy.h"
#include "engine/timeline/pages.h"

enum {
    /* Events of one page. Its checkpoints then take a quarter of the room that its events do. */
    CHECKPOINT_INTERVAL = 512,
    PREFETCH_DISTANCE = 8, /* a page's events lie far apart */
};

/* The instants of some events, in order. */
struct instants {
    sr_instant *items;
    size_t count, capacity;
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
    struct instants events;
    SR_ARRAY(struct page_copy *) checkpoints; /* made as they are first passed */
    struct page_copy *latest;                 /* where it was last read; null before that */
    struct page_copy *changed;                /* as the run's writes have left it, or null */
};

struct strand_test {
    uint64_t run; /* in which it was made */
    bool held;
};

struct sr_checkpoints {
    const struct sr_timeline *timeline;
    struct sr_pages positions; /* its entries are positions in `pages`, plus 1 */
    SR_ARRAY(struct page_history) pages;
    sr_instant *stores;
    struct instants mappings;
    struct instants conditions; /* the tests and the guarded events */
    uint8_t *acts; /* a bit for each event: whether a guarded one acts with no writes */

    uint64_t run;
    sr_instant instant;
    SR_ARRAY(uint32_t) changed; /* positions in `pages` */
    struct strand_test *tests;  /* by strand, and one more for events that have none */
};

static size_t count_before(const struct instants *instants, sr_instant instant) {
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
    struct instants stores = page->events, all = {0};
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

static void apply_to_page(const struct sr_timeline *timeline, const struct sr_event *event,
                          uint64_t page, struct page_copy *copy) {
    if (sr_event_is_mapping(event)) {
        copy->mapped = event->kind == SR_EVENT_MAP;
        memset(copy->bytes, 0, SR_PAGE);
        return;
    }
    uint64_t from = SR_MAX(event->address, page), sum = 0;
    size_t size = SR_MIN(event->address + event->size, page + SR_PAGE) - from;
    const uint8_t *bytes =
        (const uint8_t *)sr_event_bytes(timeline, event) + (from - event->address);
    if (event->kind == SR_EVENT_ADD) {
        sr_copy_own(&sum, copy->bytes + (from - page), size);
        sum += event->value;
        bytes = (const uint8_t *)&sum;
    }
    sr_copy_own(copy->bytes + (from - page), bytes, size);
}

static bool acts_unaided(const struct sr_checkpoints *memory, sr_instant instant) {
    return memory->acts[instant / 8] >> instant % 8 & 1;
}

static struct page_copy *duplicate(const struct page_copy *copy) {
    return memcpy(sr_require_memory(malloc(sizeof *copy)), copy, sizeof *copy);
}

/* The page at that instant of a run with no writes. */
static const struct page_copy *seek(const struct sr_checkpoints *memory, struct page_history *page,
                                    sr_instant instant) {
    if (page->latest == NULL) {
        add_mappings(memory, page);
        page->latest = sr_alloc(sizeof *page->latest);
    }
    struct page_copy *copy = page->latest;
    const sr_instant *instants = page->events.items;
    if ((copy->done == 0 || instants[copy->done - 1] < instant) &&
        (copy->done == page->events.count || instants[copy->done] >= instant))
        return copy;
    size_t wanted = count_before(&page->events, instant);
    size_t passed = SR_MIN(wanted / CHECKPOINT_INTERVAL, page->checkpoints.count);
    if (passed > 0 && (copy->done > wanted || copy->done < passed * CHECKPOINT_INTERVAL))
        *copy = *page->checkpoints.items[passed - 1];
    else if (copy->done > wanted)
        copy->done = copy->mapped = 0;
    const struct sr_event *events = memory->timeline->events.items;
    while (copy->done < wanted) {
        __builtin_prefetch(&events[instants[SR_MIN(copy->done + PREFETCH_DISTANCE, wanted - 1)]]);
        sr_instant next = instants[copy->done++];
        if (!events[next].guarded || acts_unaided(memory, next))
            apply_to_page(memory->timeline, &events[next], page->address, copy);
        if (copy->done == (page->checkpoints.count + 1) * CHECKPOINT_INTERVAL)
            *SR_PUSH(page->checkpoints) = duplicate(copy);
    }
    return copy;
}

size_t sr_checkpoints_read(struct sr_checkpoints *memory, uint64_t address, void *buffer,
                           size_t length) {
    size_t done = 0;
    for (size_t part = 0; done < length; done += part) {
        struct page_history *page = history_of(memory, address + done);
        const struct page_copy *copy =
            page->changed != NULL ? page->changed : seek(memory, page, memory->instant);
        if (!copy->mapped)
            break;
        size_t offset = (address + done) % SR_PAGE;
        part = SR_MIN(length - done, SR_PAGE - offset);
        memcpy((uint8_t *)buffer + done, copy->bytes + offset, part);
    }
    return done;
}

/* ---- Runs with writes ---- */

static struct page_copy *change_page(struct sr_checkpoints *memory, uint64_t address) {
    struct page_history *page = history_of(memory, address);
    if (page->changed == NULL) {
        page->changed = duplicate(seek(memory, page, memory->instant));
        *SR_PUSH(memory->changed) = (uint32_t)(page - memory->pages.items);
    }
    return page->changed;
}

size_t sr_checkpoints_write(struct sr_checkpoints *memory, uint64_t address, const void *bytes,
                            size_t length) {
    size_t done = 0;
    for (size_t part = 0; done < length; done += part) {
        struct page_copy *copy = change_page(memory, address + done);
        if (!copy->mapped)
            break;
        size_t offset = (address + done) % SR_PAGE;
        part = SR_MIN(length - done, SR_PAGE - offset);
        memcpy(copy->bytes + offset, (const uint8_t *)bytes + done, part);
    }
    return done;
}

/* Returns whether the event at the present instant acts, and makes its test if it is one. */
static bool decide(struct sr_checkpoints *memory, const struct sr_event *event) {
    struct strand_test *test =
        &memory->tests[SR_MIN((size_t)event->strand, memory->timeline->truth.strands.count)];
    bool acts = !event->guarded ||
                (test->run == memory->run ? test->held : acts_unaided(memory, memory->instant));
    if (acts && event->kind == SR_EVENT_TEST) {
        uint64_t word = 0;
        sr_checkpoints_read(memory, event->address, &word, sizeof word);
        *test = (struct strand_test){memory->run, word == event->value};
    }
    return acts;
}

static sr_instant next_event_of(const struct page_history *page) {
    return page->changed->done < page->events.count ? page->events.items[page->changed->done]
                                                    : SR_FOREVER;
}

/* A page joins the changed ones when a guarded event there goes the other way. */
static void play_changes(struct sr_checkpoints *memory, const struct sr_event *event) {
    bool acts = decide(memory, event);
    if (event->guarded && acts != acts_unaided(memory, memory->instant))
        for (uint64_t page = page_start(event->address); page < event->address + event->size;
             page += SR_PAGE)
            change_page(memory, page);
    for (size_t i = 0; i < memory->changed.count; i++) {
        struct page_history *page = &memory->pages.items[memory->changed.items[i]];
        if (next_event_of(page) != memory->instant)
            continue;
        page->changed->done++;
        if (acts)
            apply_to_page(memory->timeline, event, page->address, page->changed);
    }
}

void sr_checkpoints_advance(struct sr_checkpoints *memory, sr_instant instant) {
    const struct instants *conditions = &memory->conditions;
    size_t condition = memory->changed.count == 0 ? 0 : count_before(conditions, memory->instant);
    while (memory->changed.count > 0) {
        sr_instant next = condition < conditions->count ? conditions->items[condition] : SR_FOREVER;
        sr_instant next_condition = next;
        for (size_t i = 0; i < memory->changed.count; i++)
            next = SR_MIN(next, next_event_of(&memory->pages.items[memory->changed.items[i]]));
        if (next >= instant)
            break;
        condition += next == next_condition;
        memory->instant = next;
        play_changes(memory, &memory->timeline->events.items[next]);
    }
    memory->instant = instant;
}

void sr_checkpoints_restart(struct sr_checkpoints *memory, sr_instant instant) {
    for (size_t i = 0; i < memory->changed.count; i++) {
        struct page_history *page = &memory->pages.items[memory->changed.items[i]];
        free(page->changed);
        page->changed = NULL;
    }
    memory->changed.count = 0;
    memory->run++;
    memory->instant = instant;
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
            struct instants *events = &history_of(memory, page)->events;
            if (events->items != NULL)
                events->items[events->count] = now;
            events->count++;
        }
    }
    return total;
}

/* A test reads only earlier events, so they can be decided in order. */
static void decide_conditions(struct sr_checkpoints *memory) {
    for (size_t i = 0; i < memory->conditions.count; i++) {
        sr_instant now = memory->instant = memory->conditions.items[i];
        if (decide(memory, &memory->timeline->events.items[now]))
            memory->acts[now / 8] |= (uint8_t)(1 << now % 8);
    }
}

struct sr_checkpoints *sr_checkpoints_new(const struct sr_timeline *timeline) {
    struct sr_checkpoints *memory = sr_alloc(sizeof *memory);
    memory->timeline = timeline;
    memory->acts = sr_alloc(timeline->events.count / 8 + 1);
    memory->tests = sr_alloc((timeline->truth.strands.count + 1) * sizeof *memory->tests);
    size_t capacity = 0;
    sr_instant *room = sr_grow(NULL, &capacity, sort_stores(memory) + 1, sizeof *room);
    memory->stores = room;
    for (size_t i = 0; i < memory->pages.count; i++) {
        struct instants *events = &memory->pages.items[i].events;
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
        free(page->changed);
    }
    sr_pages_release(&memory->positions);
    SR_RELEASE(memory->pages);
    SR_RELEASE(memory->mappings);
    SR_RELEASE(memory->conditions);
    SR_RELEASE(memory->changed);
    free(memory->stores);
    free(memory->acts);
    free(memory->tests);
    free(memory);
}
