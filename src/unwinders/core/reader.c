#include "unwinders/core/reader.h"

/* Five-level paging ends here. Refusing more also keeps sums of addresses from wrapping. */
#define USER_SPACE_END (UINT64_C(1) << 56)

static size_t read_target(struct sr_reader *reader, uint64_t address, void *buffer, size_t length) {
    if (address == 0 || address >= USER_SPACE_END || length == 0)
        return 0;
    return sr_readahead_read(&reader->ahead, address, buffer, length);
}

size_t sr_copy(struct sr_reader *reader, uint64_t address, size_t length,
               struct sr_buffer *buffer) {
    if (!sr_buffer_resize(&reader->heap, buffer, length))
        return 0;
    size_t copied = read_target(reader, address, buffer->bytes, length);
    if (copied < length)
        sr_buffer_resize(&reader->heap, buffer, copied);
    return copied;
}

size_t sr_copy_to_use(struct sr_reader *reader, uint64_t address, size_t length,
                      struct sr_buffer *buffer) {
    size_t copied = sr_copy(reader, address, length, buffer);
    sr_watch_use(&reader->journal.watch, buffer->bytes, copied);
    return copied;
}

static bool view_part(struct sr_reader *reader, enum sr_kind kind, uint64_t address, int32_t first,
                      int64_t end, struct sr_view *view) {
    size_t length = (size_t)(end - first);
    if (address == 0 || sr_copy(reader, address + first, length, &reader->scratch[kind]) != length)
        return false;
    *view = (struct sr_view){address, reader->scratch[kind].bytes, first};
    return view->bytes != NULL;
}

bool sr_view_whole(struct sr_reader *reader, enum sr_kind kind, uint64_t address,
                   struct sr_view *view) {
    return view_part(reader, kind, address, 0, reader->layout.at[sr_kind_size_field(kind)], view);
}

bool sr_view_fields(struct sr_reader *reader, const enum sr_field *fields, uint64_t address,
                    struct sr_view *view) {
    int32_t first = INT32_MAX;
    int64_t end = 0;
    for (const enum sr_field *field = fields; *field != SR_NO_FIELD; field++) {
        int32_t offset = reader->layout.at[*field];
        if (offset == SR_ABSENT)
            continue;
        if (offset < first)
            first = offset;
        if ((int64_t)offset + sr_fields[*field].width > end)
            end = (int64_t)offset + sr_fields[*field].width;
    }
    return view_part(reader, sr_fields[fields[0]].kind, address, first, end, view);
}

const uint8_t *sr_take_block(struct sr_reader *reader, enum sr_kind kind, uint64_t address,
                             size_t length) {
    struct sr_buffer *buffer = &reader->scratch[kind];
    if (sr_copy_to_use(reader, address, length, buffer) != length)
        return NULL;
    sr_journal_claim_block(&reader->journal, address, buffer->bytes, length);
    return buffer->bytes;
}

static bool fetch(struct sr_reader *reader, uint64_t address, size_t size, uint64_t *value) {
    *value = 0;
    if (read_target(reader, address, value, size) != size)
        return false;
    sr_watch_use(&reader->journal.watch, value, size);
    sr_journal_claim(&reader->journal, address, *value, size);
    return true;
}

bool sr_fetch(struct sr_reader *reader, uint64_t address, enum sr_field field, uint64_t *value) {
    return address != 0 &&
           fetch(reader, address + reader->layout.at[field], sr_fields[field].width, value);
}

bool sr_fetch_word(struct sr_reader *reader, uint64_t address, uint64_t *value) {
    return fetch(reader, address, sizeof *value, value);
}

void sr_reader_free(struct sr_reader *reader) {
    sr_readahead_free(&reader->ahead);
    sr_journal_free(&reader->journal);
    for (size_t kind = 0; kind < SR_KIND_COUNT; kind++)
        sr_buffer_free(&reader->heap, &reader->scratch[kind]);
}
