#include "cpython/record/watched_reads.h"

enum { WORD = 8, SET_ENTRY = 2 * WORD, MOST_SLOTS = 1 << 20 };

uint64_t sr_lookout_word(struct sr_lookout *lookout, uint64_t address) {
    sr_address_map_put(&lookout->words, address / WORD * WORD, true);
    return sr_frozen_word(lookout->frozen, address);
}

uint64_t sr_lookout_field(struct sr_lookout *lookout, uint64_t structure, enum sr_field field) {
    const struct sr_layout *layout = lookout->frozen->layout;
    if (sr_layout_has(layout, field))
        sr_address_map_put(&lookout->words, (structure + layout->at[field]) / WORD * WORD, true);
    return sr_frozen_field(lookout->frozen, structure, field);
}

bool sr_lookout_set(struct sr_lookout *lookout, uint64_t set, sr_frozen_objects *members) {
    uint64_t table = sr_lookout_field(lookout, set, SR_SET_TABLE);
    uint64_t mask = sr_lookout_field(lookout, set, SR_SET_MASK);
    size_t before = members->count;
    for (uint64_t slot = 0; slot <= mask && slot < MOST_SLOTS; slot++) {
        uint64_t key = sr_lookout_word(lookout, table + slot * SET_ENTRY);
        /* A member that leaves gives way to a dummy key, and then to a hash of -1. */
        if (key != 0 && sr_lookout_word(lookout, table + slot * SET_ENTRY + WORD) != UINT64_MAX)
            *SR_PUSH(*members) = key;
    }
    return members->count - before == sr_lookout_field(lookout, set, SR_SET_USED);
}

bool sr_lookout_is_hit(const struct sr_lookout *lookout, const struct sr_event *event) {
    if (event->kind != SR_EVENT_STORE)
        return false;
    for (uint64_t word = event->address / WORD * WORD; word < event->address + event->size;
         word += WORD)
        if (sr_address_map_get(&lookout->words, word) != 0)
            return true;
    return false;
}
