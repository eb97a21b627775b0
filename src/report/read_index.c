#include "report/read_index.h"

#include <string.h>

/* A run that reads more than this is a hang, and its latest reads tell as much as all of them. */
enum { MOST_BYTES = 64 << 20 };
/* Bounds a search through one page that is read over and over. */
enum { LONGEST_SEARCH = 1024 };

static size_t bucket_of(uint64_t address) {
    return address / SR_PAGE % SR_INDEXED_READ_BUCKETS;
}

void sr_read_index_add(struct sr_read_index *read_index, struct sr_target_view *view,
                       const struct sr_moment *read) {
    uint64_t address = read->access->address + read->from_byte;
    size_t left = read->to_byte - read->from_byte;
    /* A short read that runs past its object's end takes its neighbours only by accident. */
    if (read->access->object != SR_NO_INDEX && read->access->length < SR_PAGE) {
        const struct sr_object *object = &view->timeline->objects.items[read->access->object];
        uint64_t end = object->address + object->size;
        if (object->kind != SR_KIND_FRAME)
            left = SR_MIN(left, end - SR_MIN(end, address));
    }
    if (read_index->bytes.count + left > MOST_BYTES) {
        read_index->list.count = read_index->bytes.count = 0;
        memset(read_index->buckets, 0, sizeof read_index->buckets);
        left = SR_MIN(left, MOST_BYTES);
    }
    while (left > 0) {
        size_t length = SR_MIN(left, SR_PAGE - address % SR_PAGE);
        size_t offset = read_index->bytes.count;
        uint32_t *bucket = &read_index->buckets[bucket_of(address)];
        SR_RESERVE(read_index->bytes, offset + length);
        read_index->bytes.count += length;
        sr_memory_read(view->memory, address, read_index->bytes.items + offset, length);
        *SR_PUSH(read_index->list) =
            (struct sr_indexed_read){read, address, length, offset, *bucket};
        *bucket = (uint32_t)read_index->list.count;
        address += length;
        left -= length;
    }
}

const struct sr_moment *sr_read_index_find(const struct sr_read_index *read_index, uint64_t address,
                                           uint8_t *seen) {
    uint32_t next = read_index->buckets[bucket_of(address)];
    for (int i = 0; next != 0 && i < LONGEST_SEARCH; i++) {
        const struct sr_indexed_read *indexed_read = &read_index->list.items[next - 1];
        if (address - indexed_read->address < indexed_read->length) {
            *seen =
                read_index->bytes.items[indexed_read->offset + (address - indexed_read->address)];
            return indexed_read->read;
        }
        next = indexed_read->next;
    }
    return NULL;
}

void sr_read_index_release(struct sr_read_index *read_index) {
    SR_RELEASE(read_index->list);
    SR_RELEASE(read_index->bytes);
}
