#include "engine/timeline/memory.h"

#include <string.h>

#include "base/copy.h"
#include "engine/timeline/pages.h"

enum undo_kind { UNDO_BYTES, UNDO_PAGE, UNDO_TEST };

struct undo {
    uint64_t address; /* for a test, the strand */
    uint32_t old;     /* the page, the test's result, or the number of saved bytes */
    enum undo_kind kind;
    sr_instant instant; /* the change was made while the memory stood here */
};

struct sr_memory {
    const struct sr_timeline *timeline;
    uint64_t revision;
    sr_instant instant;
    sr_instant first_write; /* the instant of the earliest outside write, or SR_FOREVER */
    /* Undoing costs time to prepare, so it starts only when a timeline is run again. */
    bool undoable;
    struct sr_pages pages;
    SR_ARRAY(bool) tests; /* by strand */
    SR_ARRAY(struct undo) undo_log;
    struct sr_text saved_bytes;
};

struct sr_memory *sr_memory_new(void) {
    return sr_alloc(sizeof(struct sr_memory));
}

void sr_memory_free(struct sr_memory *memory) {
    if (memory == NULL)
        return;
    sr_pages_release(&memory->pages);
    SR_RELEASE(memory->tests);
    SR_RELEASE(memory->undo_log);
    sr_text_release(&memory->saved_bytes);
    free(memory);
}

static void log_undo(struct sr_memory *memory, enum undo_kind kind, uint64_t address,
                     uint32_t old) {
    if (memory->undoable)
        *SR_PUSH(memory->undo_log) = (struct undo){address, old, kind, memory->instant};
}

static size_t part_in_page(uint64_t address, size_t length) {
    return SR_MIN(length, SR_PAGE - address % SR_PAGE);
}

size_t sr_memory_read(struct sr_memory *memory, uint64_t address, void *buffer, size_t length) {
    size_t done = 0;
    while (done < length) {
        const uint32_t *entry = sr_pages_entry(&memory->pages, address + done, false);
        if (entry == NULL || *entry == SR_PAGE_UNMAPPED)
            break;
        size_t part = part_in_page(address + done, length - done);
        if (*entry == SR_PAGE_ZERO)
            memset((uint8_t *)buffer + done, 0, part);
        else
            memcpy((uint8_t *)buffer + done,
                   sr_pages_get(&memory->pages, *entry)->bytes + (address + done) % SR_PAGE, part);
        done += part;
    }
    return done;
}

const uint64_t sr_zero_page[SR_PAGE / SR_WORD];

const void *sr_memory_page(struct sr_memory *memory, uint64_t address) {
    const uint32_t *entry = sr_pages_entry(&memory->pages, address, false);
    if (entry == NULL || *entry == SR_PAGE_UNMAPPED)
        return NULL;
    return *entry == SR_PAGE_ZERO ? (const void *)sr_zero_page
                                  : sr_pages_get(&memory->pages, *entry)->bytes;
}

uint64_t sr_memory_number(struct sr_memory *memory, uint64_t address, size_t size) {
    uint64_t value = 0;
    if (address % SR_PAGE > SR_PAGE - sizeof value || size == 0)
        return sr_memory_read(memory, address, &value, size) == size ? value : 0;
    const uint8_t *page = sr_memory_page(memory, address);
    if (page != NULL)
        memcpy(&value, page + address % SR_PAGE, sizeof value);
    return value & UINT64_MAX >> 8 * (sizeof value - size);
}

static size_t store(struct sr_memory *memory, uint64_t address, const void *bytes, size_t length) {
    size_t done = 0;
    while (done < length) {
        uint32_t *entry = sr_pages_entry(&memory->pages, address + done, false);
        if (entry == NULL || *entry == SR_PAGE_UNMAPPED)
            break;
        if (*entry == SR_PAGE_ZERO)
            *entry = sr_pages_take(&memory->pages);
        struct sr_page *page = sr_pages_get(&memory->pages, *entry);
        uint32_t offset = (uint32_t)((address + done) % SR_PAGE);
        uint32_t part = (uint32_t)part_in_page(address + done, length - done);
        if (memory->undoable)
            sr_text_append(&memory->saved_bytes, page->bytes + offset, part);
        log_undo(memory, UNDO_BYTES, address + done, part);
        sr_copy_own(page->bytes + offset, (const uint8_t *)bytes + done, part);
        page->dirty_from = SR_MIN(page->dirty_from, offset);
        page->dirty_to = SR_MAX(page->dirty_to, offset + part);
        done += part;
    }
    return done;
}

size_t sr_memory_write(struct sr_memory *memory, uint64_t address, const void *bytes,
                       size_t length) {
    memory->first_write = SR_MIN(memory->first_write, memory->instant);
    return store(memory, address, bytes, length);
}

static void replace_pages(struct sr_memory *memory, const struct sr_event *event, uint32_t page) {
    for (uint64_t offset = 0; offset < event->size; offset += SR_PAGE) {
        uint32_t *entry = sr_pages_entry(&memory->pages, event->address + offset, true);
        log_undo(memory, UNDO_PAGE, event->address + offset, *entry);
        if (!memory->undoable)
            sr_pages_give_back(&memory->pages, *entry);
        *entry = page;
    }
}

static bool *test_of(struct sr_memory *memory, uint32_t strand) {
    return &memory->tests.items[SR_MIN(strand, memory->tests.count - 1)];
}

static void apply(struct sr_memory *memory, const struct sr_event *event) {
    uint64_t word = 0;
    if (event->guarded && !*test_of(memory, event->strand))
        return;
    switch ((enum sr_event_kind)event->kind) {
    case SR_EVENT_STORE:
        store(memory, event->address, sr_event_bytes(memory->timeline, event), event->size);
        break;
    case SR_EVENT_MAP:
        replace_pages(memory, event, SR_PAGE_ZERO);
        break;
    case SR_EVENT_UNMAP:
        replace_pages(memory, event, SR_PAGE_UNMAPPED);
        break;
    case SR_EVENT_ADD: {
        size_t size =
            sr_memory_read(memory, event->address, &word, SR_MIN(event->size, sizeof word));
        word += event->value;
        store(memory, event->address, &word, size);
        break;
    }
    case SR_EVENT_TEST:
        sr_memory_read(memory, event->address, &word, sizeof word);
        log_undo(memory, UNDO_TEST, event->strand, *test_of(memory, event->strand));
        *test_of(memory, event->strand) = word == event->value;
        break;
    }
}

void sr_memory_advance(struct sr_memory *memory, sr_instant instant) {
    instant = SR_MIN(instant, sr_timeline_end(memory->timeline));
    for (; memory->instant < instant; memory->instant++)
        apply(memory, &memory->timeline->events.items[memory->instant]);
}

sr_instant sr_memory_instant(const struct sr_memory *memory) {
    return memory->instant;
}

static void undo_one(struct sr_memory *memory, const struct undo *undo) {
    if (undo->kind == UNDO_TEST) {
        *test_of(memory, (uint32_t)undo->address) = undo->old != 0;
        return;
    }
    uint32_t *entry = sr_pages_entry(&memory->pages, undo->address, true);
    if (undo->kind == UNDO_PAGE) {
        sr_pages_give_back(&memory->pages, *entry);
        *entry = undo->old;
        return;
    }
    memory->saved_bytes.length -= undo->old;
    sr_copy_own(sr_pages_get(&memory->pages, *entry)->bytes + undo->address % SR_PAGE,
                memory->saved_bytes.bytes + memory->saved_bytes.length, undo->old);
}

static void rewind_to(struct sr_memory *memory, sr_instant instant) {
    for (; memory->undo_log.count > 0 && SR_LAST(memory->undo_log).instant >= instant;
         memory->undo_log.count--)
        undo_one(memory, &SR_LAST(memory->undo_log));
    memory->instant = instant;
}

static void load(struct sr_memory *memory, const struct sr_timeline *timeline) {
    bool again = memory->revision == timeline->revision;
    memory->timeline = timeline;
    memory->revision = timeline->revision;
    memory->instant = 0;
    memory->undoable = false;
    memory->undo_log.count = 0;
    sr_text_clear(&memory->saved_bytes);
    sr_pages_clear(&memory->pages);
    /* The last slot serves events that belong to no strand. */
    SR_RESERVE(memory->tests, timeline->truth.strands.count + 1);
    memory->tests.count = timeline->truth.strands.count + 1;
    memset(memory->tests.items, 0, memory->tests.count);
    sr_memory_advance(memory, timeline->start);
    memory->undoable = again;
}

void sr_memory_restart(struct sr_memory *memory, const struct sr_timeline *timeline,
                       sr_instant instant) {
    instant = SR_MAX(instant, timeline->start);
    if (memory->timeline == timeline && memory->revision == timeline->revision && memory->undoable)
        rewind_to(memory, SR_MIN(SR_MIN(instant, memory->instant), memory->first_write));
    else
        load(memory, timeline);
    memory->first_write = SR_FOREVER;
    sr_memory_advance(memory, instant);
}
