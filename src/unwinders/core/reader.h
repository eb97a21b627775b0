/* The one seam between the core and the target: copies structures, and takes fields from the
 * copies. Taking a field enters it in the journal. */
#ifndef SR_UNWINDERS_CORE_READER_H
#define SR_UNWINDERS_CORE_READER_H

#include "layout/layout.h"
#include "unwinders/core/journal.h"

struct sr_reader {
    struct sr_layout layout;
    struct sr_target target;
    struct sr_heap heap;
    struct sr_readahead ahead;
    struct sr_journal journal;
    struct sr_buffer scratch[SR_KIND_COUNT];
};

/* A local copy of a structure, from its byte `first` on. */
struct sr_view {
    uint64_t address;
    const uint8_t *bytes;
    int32_t first;
};

/* Fills *buffer with as much as can be copied, and sets its length to that. */
size_t sr_copy(struct sr_reader *reader, uint64_t address, size_t length, struct sr_buffer *buffer);
/* The same, for a caller that looks at the bytes in another way than through a view. */
size_t sr_copy_to_use(struct sr_reader *reader, uint64_t address, size_t length,
                      struct sr_buffer *buffer);

/* These copy into the scratch buffer of the kind, so a view lasts until the next of its kind. */

bool sr_view_whole(struct sr_reader *reader, enum sr_kind kind, uint64_t address,
                   struct sr_view *view);
/* Just the part that holds `fields`, a list that ends with SR_NO_FIELD. Absent ones are skipped. */
bool sr_view_fields(struct sr_reader *reader, const enum sr_field *fields, uint64_t address,
                    struct sr_view *view);
/* Copies and claims `length` bytes. Null on failure. */
const uint8_t *sr_take_block(struct sr_reader *reader, enum sr_kind kind, uint64_t address,
                             size_t length);

/* Copies and claims one field, or one word. */
bool sr_fetch(struct sr_reader *reader, uint64_t address, enum sr_field field, uint64_t *value);
bool sr_fetch_word(struct sr_reader *reader, uint64_t address, uint64_t *value);

/* So that each field's width is a constant. */
#define SR_ALWAYS_INLINE static inline __attribute__((always_inline))

/* A field that the layout has. sr_peek makes no claim, so use it only to choose how to read. */
SR_ALWAYS_INLINE uint64_t sr_peek(const struct sr_reader *reader, const struct sr_view *view,
                                  enum sr_field field) {
    const uint8_t *bytes = view->bytes + (reader->layout.at[field] - view->first);
    sr_watch_use(&reader->journal.watch, bytes, sr_field_width(field));
    return sr_load(bytes, sr_field_width(field));
}

SR_ALWAYS_INLINE uint64_t sr_take(struct sr_reader *reader, const struct sr_view *view,
                                  enum sr_field field) {
    uint64_t value = sr_peek(reader, view, field);
    sr_journal_claim(&reader->journal, view->address + reader->layout.at[field], value,
                     sr_field_width(field));
    return value;
}

void sr_reader_free(struct sr_reader *reader);

#endif
