#include "search/shrink/excerpt.h"

#include "engine/timeline/memory.h"
#include "engine/timeline/overlay.h"

struct copier {
    const struct sr_excerpt *excerpt;
    struct sr_timeline *timeline;
    struct sr_memory *whole, *copy;
    struct sr_overlay conditions; /* the events whose effect depends on a profiler's writes */
    size_t unmapped_to;           /* earlier events have mapped only pages that are kept */
};

static void copy_event(struct copier *copier, const struct sr_event *event) {
    struct sr_text *bytes = &copier->timeline->bytes;
    struct sr_event *copy = SR_PUSH(copier->timeline->events);
    *copy = *event;
    if (event->kind == SR_EVENT_STORE && event->size > sizeof event->value) {
        copy->value = bytes->length;
        sr_text_append(bytes, sr_event_bytes(copier->excerpt->whole, event), event->size);
    }
}

static void add_mapping(struct sr_timeline *timeline, enum sr_event_kind kind, uint64_t address,
                        uint64_t size) {
    *SR_PUSH(timeline->events) = (struct sr_event){address, .size = (uint32_t)size,
                                                   .strand = SR_NO_INDEX, .kind = (uint8_t)kind};
}

/* The first part from `*from` to `to` that has no kept page. Its size is 0 if there is none. */
static struct sr_range next_omission(const struct sr_excerpt *excerpt, uint64_t *from,
                                     uint64_t to) {
    const uint64_t *pages = excerpt->pages.items;
    size_t low = 0;
    for (size_t high = excerpt->pages.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (pages[middle] < *from)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < excerpt->pages.count && pages[low] == *from && *from < to; low++)
        *from += SR_PAGE;
    uint64_t start = *from;
    *from = low < excerpt->pages.count ? SR_MIN(pages[low], to) : to;
    return (struct sr_range){start, *from - start};
}

/* A page that is not kept would miss the gap's stores. */
static void unmap_omitted_pages(struct copier *copier) {
    struct sr_timeline *timeline = copier->timeline;
    for (size_t end = timeline->events.count; copier->unmapped_to < end; copier->unmapped_to++) {
        struct sr_event event = timeline->events.items[copier->unmapped_to];
        uint64_t from = event.address, to = from + event.size;
        while (event.kind == SR_EVENT_MAP && from < to) {
            struct sr_range omission = next_omission(copier->excerpt, &from, to);
            if (omission.size > 0)
                add_mapping(timeline, SR_EVENT_UNMAP, omission.address, omission.size);
        }
    }
}

static void update_page(struct copier *copier, uint64_t page) {
    uint64_t wanted[SR_PAGE / SR_WORD] = {0}, present[SR_PAGE / SR_WORD] = {0};
    bool is_wanted = sr_memory_read(copier->whole, page, wanted, SR_PAGE) > 0;
    bool is_present = sr_memory_read(copier->copy, page, present, SR_PAGE) > 0;
    if (is_wanted != is_present)
        add_mapping(copier->timeline, is_wanted ? SR_EVENT_MAP : SR_EVENT_UNMAP, page, SR_PAGE);
    for (size_t word = 0; is_wanted && word < SR_COUNT_OF(wanted); word++) {
        size_t first = word;
        /* A word that is right may be one that a profiler has written. A new page has none. */
        while (word < SR_COUNT_OF(wanted) && (!is_present || wanted[word] != present[word]))
            word++;
        if (word > first)
            sr_timeline_store(copier->timeline, SR_NO_INDEX, page + first * SR_WORD, &wanted[first],
                              (word - first) * SR_WORD);
    }
}

static void skip_to(struct copier *copier, sr_instant instant) {
    unmap_omitted_pages(copier);
    sr_memory_restart(copier->whole, copier->excerpt->whole, instant);
    sr_memory_restart(copier->copy, copier->timeline, sr_timeline_end(copier->timeline));
    for (size_t i = 0; i < copier->excerpt->pages.count; i++)
        update_page(copier, copier->excerpt->pages.items[i]);
    /* Two empty stores, so that there is an instant for all that was left out. */
    for (int i = 0; i < 2; i++)
        sr_timeline_store(copier->timeline, SR_NO_INDEX, copier->timeline->runtime, "", 0);
}

static void add_gap(struct copier *copier, struct sr_period skipped) {
    const struct sr_overlay *conditions = &copier->conditions;
    sr_instant first = sr_timeline_end(copier->timeline);
    if (conditions->overflowed)
        for (sr_instant now = skipped.first; now < skipped.last; now++)
            copy_event(copier, &copier->excerpt->whole->events.items[now]);
    for (sr_instant i = sr_overlay_instant(conditions, skipped.first),
                    end = sr_overlay_instant(conditions, skipped.last);
         i < end; i++)
        copy_event(copier, &conditions->part.events.items[i]);
    skip_to(copier, skipped.last);
    *SR_PUSH(copier->timeline->gaps) = (struct sr_period){first, sr_timeline_end(copier->timeline)};
}

static int compare_ranges(const void *left, const void *right) {
    const struct sr_range *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void list_omissions(const struct sr_excerpt *excerpt, struct sr_timeline *timeline) {
    SR_ARRAY(struct sr_range) mapped = {0};
    for (sr_instant now = 0; now < SR_LAST(excerpt->periods).period.last; now++) {
        const struct sr_event *event = &excerpt->whole->events.items[now];
        if (event->kind == SR_EVENT_MAP)
            *SR_PUSH(mapped) = (struct sr_range){event->address, event->size};
    }
    if (mapped.count > 0)
        qsort(mapped.items, mapped.count, sizeof *mapped.items, compare_ranges);
    uint64_t from = 0;
    for (size_t i = 0; i < mapped.count; i++) {
        uint64_t to = mapped.items[i].address + mapped.items[i].size;
        for (from = SR_MAX(from, mapped.items[i].address); from < to;) {
            struct sr_range omission = next_omission(excerpt, &from, to);
            if (omission.size > 0)
                *SR_PUSH(timeline->omissions) = omission;
        }
    }
    SR_RELEASE(mapped);
}

void sr_excerpt_make(struct sr_excerpt *excerpt, struct sr_timeline *timeline) {
    const struct sr_timeline *whole = excerpt->whole;
    struct copier copier = {excerpt, timeline, sr_memory_new(), .copy = sr_memory_new()};
    struct sr_excerpt_period *periods = excerpt->periods.items;
    sr_timeline_clear(timeline, &whole->layout);
    timeline->runtime = whole->runtime;
    sr_overlay_prepare(&copier.conditions, whole);
    skip_to(&copier, periods[0].period.first);
    timeline->start = sr_timeline_end(timeline);
    for (size_t i = 0; i < excerpt->periods.count; i++) {
        if (i > 0)
            add_gap(&copier,
                    (struct sr_period){periods[i - 1].period.last, periods[i].period.first});
        periods[i].start = sr_timeline_end(timeline);
        for (sr_instant now = periods[i].period.first; now < periods[i].period.last; now++)
            copy_event(&copier, &whole->events.items[now]);
    }
    sr_overlay_release(&copier.conditions);
    sr_memory_free(copier.whole);
    sr_memory_free(copier.copy);
    list_omissions(excerpt, timeline);
    sr_excerpt_copy_truth(excerpt, timeline);
}

sr_instant sr_excerpt_instant(const struct sr_excerpt *excerpt, sr_instant instant) {
    for (size_t i = 0; i < excerpt->periods.count; i++) {
        const struct sr_excerpt_period *kept = &excerpt->periods.items[i];
        if (instant < kept->period.first)
            return kept->start - 1;
        if (instant <= kept->period.last)
            return kept->start + (instant - kept->period.first);
    }
    return SR_FOREVER;
}
