#include "cpython/record/store_times.h"

enum { TIMES_PER_PAGE = SR_PAGE / SR_WORD };

static size_t position_of_word(uint64_t end, uint64_t address) {
    return end - TIMES_PER_PAGE + address / SR_WORD % TIMES_PER_PAGE;
}

static uint64_t find_page_end(struct sr_store_times *times, uint64_t page) {
    struct sr_address_entry *recent = &times->recent[page % SR_RECENT_TIMED_PAGES];
    if (recent->address != page)
        *recent = (struct sr_address_entry){page, sr_address_map_get(&times->pages, page)};
    if (recent->value == 0) {
        recent->value = times->words.count += TIMES_PER_PAGE;
        SR_RESERVE(times->words, times->words.count);
        sr_address_map_put(&times->pages, page, recent->value);
    }
    return recent->value;
}

void sr_store_times_note(struct sr_store_times *times, const struct sr_event *store,
                         sr_instant now) {
    if (store->address % SR_WORD != 0)
        sr_address_map_put(&times->misaligned, store->address, now);
    for (uint64_t word = store->address / SR_WORD * SR_WORD; word < store->address + store->size;
         word += SR_WORD) {
        uint64_t end = find_page_end(times, word / SR_PAGE);
        times->words.items[position_of_word(end, word)] = now;
    }
}

sr_instant sr_store_times_get(const struct sr_store_times *times, uint64_t address) {
    if (address % SR_WORD != 0)
        return (sr_instant)sr_address_map_get(&times->misaligned, address);
    uint64_t end = sr_address_map_get(&times->pages, address / SR_PAGE);
    return end == 0 ? 0 : times->words.items[position_of_word(end, address)];
}

void sr_store_times_release(struct sr_store_times *times) {
    SR_RELEASE(times->words);
    sr_address_map_release(&times->pages);
    sr_address_map_release(&times->misaligned);
}
