/* Reads still memory and remembers which words it read, so as to know when to read again. */
#ifndef SR_CPYTHON_RECORD_WATCHED_READS_H
#define SR_CPYTHON_RECORD_WATCHED_READS_H

#include "cpython/record/address_map.h"
#include "cpython/record/decoder.h"

/* Set the first member, and zero the rest. Release `words` to forget them. */
struct sr_watched_reads {
    const struct sr_decoder *decoder;
    struct sr_address_map words;
};

/* As sr_decoder_word and sr_decoder_field. */
uint64_t sr_watched_word(struct sr_watched_reads *watched, uint64_t address);
uint64_t sr_watched_field(struct sr_watched_reads *watched, uint64_t structure,
                          enum sr_field field);

typedef SR_ARRAY(uint64_t) sr_decoded_objects;

/* Appends what the table of a set holds. False if the set counts otherwise, and so is changing. */
bool sr_watched_set(struct sr_watched_reads *watched, uint64_t set, sr_decoded_objects *members);

/* Whether the event wrote a word that has been read. */
bool sr_watched_reads_are_hit(const struct sr_watched_reads *watched, const struct sr_event *event);

#endif
