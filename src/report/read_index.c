#include "report/read_index.h"

#include <string.h>

/* A run that reads more than this is a hang, and its latest reads tell as much as all of them. */
enum { MOST_BYTES = 64 << 20 };
/* Bounds a search through one page that is read over and over. */
enum { LONGEST_SEARCH = 1024 };

static size_t bucket_of(uint64_t address) {
    return address / SR_PAGE % SR_GLIMPSE_BUCKETS;
}

void sr_glimpses_add(struct sr_glimpses *glimpses, struct sr_scene *scene,
                     const struct sr_moment *read) {
    uint64_t address = read->access->address + read->from_byte;
    size_t left = read->to_byte - read->from_byte;
    /* A short read that runs past its object's end takes its neighbours only by accident. */
    if (read->access->object != SR_NO_INDEX && read->access->length < SR_PAGE) {
        const struct sr_object *object = &scene->timeline->objects.items[read->access->object];
        uint64_t end = object->address + object->size;
        if (object->kind != SR_KIND_FRAME)
            left = SR_MIN(left, end - SR_MIN(end, address));
    }
    if (glimpses->bytes.count + left > MOST_BYTES) {
        glimpses->list.count = glimpses->bytes.count = 0;
        memset(glimpses->buckets, 0, sizeof glimpses->buckets);
        left = SR_MIN(left, MOST_BYTES);
    }
    while (left > 0) {
        size_t length = SR_MIN(left, SR_PAGE - address % SR_PAGE);
        size_t offset = glimpses->bytes.count;
        uint32_t *bucket = &glimpses->buckets[bucket_of(address)];
        SR_RESERVE(glimpses->bytes, offset + length);
        glimpses->bytes.count += length;
        sr_memory_read(scene->memory, address, glimpses->bytes.items + offset, length);
        *SR_PUSH(glimpses->list) = (struct sr_glimpse){read, address, length, offset, *bucket};
        *bucket = (uint32_t)glimpses->list.count;
        address += length;
        left -= length;
    }
}

const struct sr_moment *sr_glimpses_find(const struct sr_glimpses *glimpses, uint64_t address,
                                         uint8_t *seen) {
    uint32_t next = glimpses->buckets[bucket_of(address)];
    for (int i = 0; next != 0 && i < LONGEST_SEARCH; i++) {
        const struct sr_glimpse *glimpse = &glimpses->list.items[next - 1];
        if (address - glimpse->address < glimpse->length) {
            *seen = glimpses->bytes.items[glimpse->offset + (address - glimpse->address)];
            return glimpse->read;
        }
        next = glimpse->next;
    }
    return NULL;
}

void sr_glimpses_release(struct sr_glimpses *glimpses) {
    SR_RELEASE(glimpses->list);
    SR_RELEASE(glimpses->bytes);
}
