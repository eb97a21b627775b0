/* Reads frozen memory and remembers which words it read, so as to know when to read again. */
#ifndef SR_CPYTHON_RECORD_WATCHED_READS_H
#define SR_CPYTHON_RECORD_WATCHED_READS_H

#include "cpython/record/address_map.h"
#include "cpython/record/decoder.h"

/* Set the first member, and zero the rest. Release `words` to forget them. */
struct sr_lookout {
    const struct sr_frozen *frozen;
    struct sr_address_map words;
};

/* As sr_frozen_word and sr_frozen_field. */
uint64_t sr_lookout_word(struct sr_lookout *lookout, uint64_t address);
uint64_t sr_lookout_field(struct sr_lookout *lookout, uint64_t structure, enum sr_field field);

typedef SR_ARRAY(uint64_t) sr_frozen_objects;

/* Appends what the table of a set holds. False if the set counts otherwise, and so is changing. */
bool sr_lookout_set(struct sr_lookout *lookout, uint64_t set, sr_frozen_objects *members);

/* Whether the event wrote a word that has been read. */
bool sr_lookout_is_hit(const struct sr_lookout *lookout, const struct sr_event *event);

#endif
