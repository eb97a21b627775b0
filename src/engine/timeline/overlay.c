#include "engine/timeline/overlay.h"

enum {
    MOST_WORDS = 64, /* each read is compared with all of them; a thread's anchor takes two */
};

void sr_overlay_release(struct sr_overlay *overlay) {
    SR_RELEASE(overlay->words);
    SR_RELEASE(overlay->part.events);
    SR_RELEASE(overlay->origins);
    sr_memory_free(overlay->memory);
    *overlay = (struct sr_overlay){0};
}

static bool has_word_in(const struct sr_overlay *overlay, uint64_t address, uint64_t length) {
    for (size_t i = 0; i < overlay->words.count; i++)
        if (sr_ranges_overlap(overlay->words.items[i], SR_WORD, address, length))
            return true;
    return false;
}

bool sr_overlay_cover(struct sr_overlay *overlay, uint64_t address, size_t length) {
    uint64_t first = address - address % SR_WORD;
    for (uint64_t word = first; word - first < address - first + length && !overlay->overflowed;
         word += SR_WORD) {
        if (has_word_in(overlay, word, SR_WORD))
            continue;
        *SR_PUSH(overlay->words) = word;
        overlay->overflowed = overlay->words.count > MOST_WORDS;
        sr_memory_free(overlay->memory);
        overlay->memory = NULL;
    }
    return overlay->memory != NULL;
}

/* A store stops at its first unmapped page, so the mappings this far below a word concern it. */
static uint64_t find_longest_store(const struct sr_overlay *overlay,
                                   const struct sr_timeline *timeline) {
    uint64_t longest = 0;
    for (size_t i = 0; i < timeline->events.count; i++) {
        const struct sr_event *event = &timeline->events.items[i];
        if (event->size > longest && !sr_event_is_mapping(event) &&
            has_word_in(overlay, event->address, event->size))
            longest = event->size;
    }
    return longest;
}

static void select_events(struct sr_overlay *overlay, const struct sr_timeline *timeline) {
    uint64_t longest_store = find_longest_store(overlay, timeline);
    struct sr_timeline part = *timeline;
    part.events = overlay->part.events;
    part.events.count = overlay->origins.count = 0;
    for (sr_instant now = 0; now < sr_timeline_end(timeline); now++) {
        const struct sr_event *event = &timeline->events.items[now];
        uint64_t reach = sr_event_size(event) + (sr_event_is_mapping(event) ? longest_store : 0);
        if (has_word_in(overlay, event->address, reach)) {
            *SR_PUSH(part.events) = *event;
            *SR_PUSH(overlay->origins) = now;
        }
    }
    part.start = sr_overlay_instant(overlay, timeline->start);
    overlay->part = part;
}

bool sr_overlay_prepare(struct sr_overlay *overlay, const struct sr_timeline *timeline) {
    if (overlay->memory != NULL || overlay->overflowed)
        return !overlay->overflowed;
    for (size_t i = 0; i < timeline->events.count; i++) {
        const struct sr_event *event = &timeline->events.items[i];
        if (event->guarded || event->kind == SR_EVENT_TEST || event->kind == SR_EVENT_ADD)
            sr_overlay_cover(overlay, event->address, sr_event_size(event));
    }
    if (overlay->overflowed)
        return false;
    select_events(overlay, timeline);
    overlay->memory = sr_memory_new();
    return true;
}

sr_instant sr_overlay_instant(const struct sr_overlay *overlay, sr_instant instant) {
    size_t low = 0;
    for (size_t high = overlay->origins.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (overlay->origins.items[middle] < instant)
            low = middle + 1;
        else
            high = middle;
    }
    return (sr_instant)low;
}

void sr_overlay_patch(struct sr_overlay *overlay, uint64_t address, void *buffer, size_t length) {
    for (size_t i = 0; i < overlay->words.count; i++) {
        uint64_t word = overlay->words.items[i];
        if (!sr_ranges_overlap(word, SR_WORD, address, length))
            continue;
        size_t offset = word - address < length ? word - address : 0;
        size_t size = SR_MIN(word + SR_WORD - (address + offset), length - offset);
        sr_memory_read(overlay->memory, address + offset, (uint8_t *)buffer + offset, size);
    }
}
