#include "engine/timeline/changed_words.h"

#include <string.h>

#include "engine/timeline/checkpoints.h"

struct word_test {
    uint64_t value;
    sr_instant instant;
};

/* A word that some run has changed. The indexes are kept for the next. */
struct known_word {
    uint64_t address;
    struct sr_instants events;        /* that concern it whatever it holds */
    SR_ARRAY(struct word_test) tests; /* the others, by value and then by instant */
    bool changed;
    uint64_t value;
};

struct sr_changed_words {
    const struct sr_timeline *timeline;
    struct sr_checkpoints *unchanged;
    struct sr_instants conditions;
    sr_instant *followers; /* by position in those: the same strand's next, or SR_FOREVER */
    SR_ARRAY(struct known_word) words;

    sr_instant instant;
    SR_ARRAY(uint32_t) changed; /* positions in `words` */
    /* The next condition of each strand whose last test went the other way. In no order. */
    SR_ARRAY(sr_instant) reversed;
};

struct sr_changed_words *sr_changed_words_new(const struct sr_timeline *timeline) {
    struct sr_changed_words *memory = sr_alloc(sizeof *memory);
    memory->timeline = timeline;
    memory->unchanged = sr_checkpoints_new(timeline);
    memory->conditions = sr_checkpoints_conditions(memory->unchanged);
    memory->followers = sr_alloc(memory->conditions.count * sizeof(sr_instant));
    size_t strands = timeline->truth.strands.count, size = (strands + 1) * sizeof(sr_instant);
    sr_instant *next = memset(sr_alloc(size), 0xff, size);
    for (size_t i = memory->conditions.count; i-- > 0;) {
        sr_instant now = memory->conditions.items[i];
        size_t strand = SR_MIN((size_t)timeline->events.items[now].strand, strands);
        memory->followers[i] = next[strand];
        next[strand] = now;
    }
    free(next);
    return memory;
}

void sr_changed_words_free(struct sr_changed_words *memory) {
    if (memory == NULL)
        return;
    for (size_t i = 0; i < memory->words.count; i++) {
        SR_RELEASE(memory->words.items[i].events);
        SR_RELEASE(memory->words.items[i].tests);
    }
    sr_checkpoints_free(memory->unchanged);
    free(memory->followers);
    SR_RELEASE(memory->words);
    SR_RELEASE(memory->changed);
    SR_RELEASE(memory->reversed);
    free(memory);
}

static int compare_word_tests(const void *left, const void *right) {
    const struct word_test *a = left, *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return (a->instant > b->instant) - (a->instant < b->instant);
}

/* A guarded event that does not act is left out: if it comes to, its strand is reversed. */
static void index_word(const struct sr_changed_words *memory, struct known_word *word) {
    struct sr_instants stores = sr_checkpoints_events(memory->unchanged, word->address);
    const struct sr_instants *conditions = &memory->conditions;
    for (size_t i = 0, j = 0; i < stores.count || j < conditions->count;) {
        bool is_store =
            j == conditions->count || (i < stores.count && stores.items[i] <= conditions->items[j]);
        sr_instant now = is_store ? stores.items[i++] : conditions->items[j++];
        const struct sr_event *event = &memory->timeline->events.items[now];
        if (is_store == (event->kind == SR_EVENT_TEST) ||
            !sr_ranges_overlap(event->address, sr_event_size(event), word->address, SR_WORD))
            continue;
        bool holds = (is_store && !event->guarded) || sr_checkpoints_holds(memory->unchanged, now);
        if (holds || (!is_store && event->address != word->address))
            *SR_PUSH(word->events) = now;
        else if (!is_store)
            *SR_PUSH(word->tests) = (struct word_test){event->value, now};
    }
    if (word->tests.count > 0)
        qsort(word->tests.items, word->tests.count, sizeof *word->tests.items, compare_word_tests);
}

/* Null if it is unmapped. The pointer lasts until the next call. */
static struct known_word *change_word(struct sr_changed_words *memory, uint64_t address) {
    uint32_t position = 0;
    while (position < memory->words.count && memory->words.items[position].address != address)
        position++;
    if (position == memory->words.count) {
        *SR_PUSH(memory->words) = (struct known_word){.address = address};
        index_word(memory, &SR_LAST(memory->words));
    }
    struct known_word *word = &memory->words.items[position];
    if (word->changed)
        return word;
    if (sr_checkpoints_read(memory->unchanged, memory->instant, address, &word->value, SR_WORD) ==
        0)
        return NULL;
    word->changed = true;
    *SR_PUSH(memory->changed) = position;
    return word;
}

size_t sr_changed_words_write(struct sr_changed_words *memory, uint64_t address, const void *bytes,
                              size_t length) {
    size_t done = 0;
    for (size_t part = 0; done < length; done += part) {
        size_t offset = (address + done) % SR_WORD;
        struct known_word *word = change_word(memory, address + done - offset);
        if (word == NULL)
            break;
        part = SR_MIN(length - done, SR_WORD - offset);
        memcpy((uint8_t *)&word->value + offset, (const uint8_t *)bytes + done, part);
    }
    return done;
}

size_t sr_changed_words_read(struct sr_changed_words *memory, uint64_t address, void *buffer,
                             size_t length) {
    length = sr_checkpoints_read(memory->unchanged, memory->instant, address, buffer, length);
    for (size_t i = 0; i < memory->changed.count; i++) {
        const struct known_word *word = &memory->words.items[memory->changed.items[i]];
        uint64_t from = SR_MAX(word->address, address);
        if (sr_ranges_overlap(word->address, SR_WORD, address, length))
            memcpy((uint8_t *)buffer + (from - address),
                   (const uint8_t *)&word->value + (from - word->address),
                   SR_MIN(word->address + SR_WORD, address + length) - from);
    }
    return length;
}

void sr_changed_words_restart(struct sr_changed_words *memory, sr_instant instant) {
    for (size_t i = 0; i < memory->changed.count; i++)
        memory->words.items[memory->changed.items[i]].changed = false;
    memory->changed.count = memory->reversed.count = 0;
    memory->instant = instant;
}

/* The first from `now` on that matters to the word, or SR_FOREVER. */
static sr_instant next_event_of(const struct known_word *word, sr_instant now) {
    size_t low = 0, event = sr_instants_before(&word->events, now);
    for (size_t high = word->tests.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_word_tests(&word->tests.items[middle], &(struct word_test){word->value, now}) <
            0)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_tested = low < word->tests.count && word->tests.items[low].value == word->value;
    return SR_MIN(is_tested ? word->tests.items[low].instant : SR_FOREVER,
                  event < word->events.count ? word->events.items[event] : SR_FOREVER);
}

/* Returns whether the event at the present instant changes memory. */
static bool decide_event(struct sr_changed_words *memory, const struct sr_event *event) {
    sr_instant now = memory->instant;
    if (!event->guarded && event->kind != SR_EVENT_TEST)
        return true;
    size_t place = 0;
    while (place < memory->reversed.count && memory->reversed.items[place] != now)
        place++;
    bool held = sr_checkpoints_holds(memory->unchanged, now);
    bool is_reversed = place < memory->reversed.count;
    if (is_reversed)
        memory->reversed.items[place] = memory->reversed.items[--memory->reversed.count];
    if (event->kind == SR_EVENT_TEST) {
        uint64_t word = 0;
        sr_changed_words_read(memory, event->address, &word, sizeof word);
        is_reversed = (word == event->value) != held;
    } else if (is_reversed) {
        for (uint64_t word = event->address / SR_WORD * SR_WORD;
             word < event->address + event->size; word += SR_WORD)
            change_word(memory, word);
    }
    if (is_reversed)
        *SR_PUSH(memory->reversed) =
            memory->followers[sr_instants_before(&memory->conditions, now)];
    return event->kind != SR_EVENT_TEST && held != is_reversed;
}

static void apply_to_words(struct sr_changed_words *memory, const struct sr_event *event) {
    size_t kept = 0;
    for (size_t i = 0; i < memory->changed.count; i++) {
        struct known_word *word = &memory->words.items[memory->changed.items[i]];
        bool is_hit = sr_ranges_overlap(event->address, event->size, word->address, SR_WORD);
        word->changed = !is_hit || !sr_event_is_mapping(event);
        if (is_hit && word->changed)
            sr_apply_event(memory->timeline, event, word->address, &word->value, SR_WORD);
        if (word->changed)
            memory->changed.items[kept++] = memory->changed.items[i];
    }
    memory->changed.count = kept;
}

void sr_changed_words_advance(struct sr_changed_words *memory, sr_instant instant) {
    for (;; memory->instant++) {
        sr_instant next = instant;
        for (size_t i = 0; i < memory->reversed.count; i++)
            next = SR_MIN(next, memory->reversed.items[i]);
        for (size_t i = 0; i < memory->changed.count; i++) {
            sr_instant own =
                next_event_of(&memory->words.items[memory->changed.items[i]], memory->instant);
            next = SR_MIN(next, own);
        }
        memory->instant = next;
        if (next == instant)
            return;
        const struct sr_event *event = &memory->timeline->events.items[next];
        if (decide_event(memory, event))
            apply_to_words(memory, event);
    }
}
