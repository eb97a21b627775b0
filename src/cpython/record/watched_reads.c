#include "cpython/record/watched_reads.h"

enum { SET_ENTRY = 2 * SR_WORD, MOST_SLOTS = 1 << 20 };

uint64_t sr_watched_word(struct sr_watched_reads *watched, uint64_t address) {
    sr_address_map_put(&watched->words, address / SR_WORD * SR_WORD, true);
    return sr_decoder_word(watched->decoder, address);
}

uint64_t sr_watched_field(struct sr_watched_reads *watched, uint64_t structure,
                          enum sr_field field) {
    const struct sr_layout *layout = watched->decoder->layout;
    if (sr_layout_has(layout, field))
        sr_address_map_put(&watched->words, (structure + layout->at[field]) / SR_WORD * SR_WORD,
                           true);
    return sr_decoder_field(watched->decoder, structure, field);
}

bool sr_watched_set(struct sr_watched_reads *watched, uint64_t set, sr_decoded_objects *members) {
    uint64_t table = sr_watched_field(watched, set, SR_SET_TABLE);
    uint64_t mask = sr_watched_field(watched, set, SR_SET_MASK);
    size_t before = members->count;
    for (uint64_t slot = 0; slot <= mask && slot < MOST_SLOTS; slot++) {
        uint64_t key = sr_watched_word(watched, table + slot * SET_ENTRY);
        /* A member that leaves gives way to a dummy key, and then to a hash of -1. */
        if (key != 0 && sr_watched_word(watched, table + slot * SET_ENTRY + SR_WORD) != UINT64_MAX)
            *SR_PUSH(*members) = key;
    }
    return members->count - before == sr_watched_field(watched, set, SR_SET_USED);
}

bool sr_watched_reads_are_hit(const struct sr_watched_reads *watched,
                              const struct sr_event *event) {
    if (event->kind != SR_EVENT_STORE)
        return false;
    for (uint64_t word = event->address / SR_WORD * SR_WORD; word < event->address + event->size;
         word += SR_WORD)
        if (sr_address_map_get(&watched->words, word) != 0)
            return true;
    return false;
}
