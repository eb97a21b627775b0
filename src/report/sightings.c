#include "report/sightings.h"

#include <string.h>

/* A run that reads more than this is a hang, and its latest reads tell as much as all of them. */
enum { MOST_BYTES = 64 << 20 };
/* Bounds a search through one page that is read over and over. */
enum { LONGEST_SEARCH = 1024 };

static size_t bucket_of(uint64_t address) {
    return address / SR_PAGE % SR_SIGHTING_BUCKETS;
}

void sr_sightings_add(struct sr_sightings *sightings, struct sr_scene *scene,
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
    if (sightings->bytes.count + left > MOST_BYTES) {
        sightings->list.count = sightings->bytes.count = 0;
        memset(sightings->buckets, 0, sizeof sightings->buckets);
        left = SR_MIN(left, MOST_BYTES);
    }
    while (left > 0) {
        size_t length = SR_MIN(left, SR_PAGE - address % SR_PAGE);
        size_t offset = sightings->bytes.count;
        uint32_t *bucket = &sightings->buckets[bucket_of(address)];
        SR_RESERVE(sightings->bytes, offset + length);
        sightings->bytes.count += length;
        sr_memory_read(scene->memory, address, sightings->bytes.items + offset, length);
        *SR_PUSH(sightings->list) = (struct sr_sighting){read, address, length, offset, *bucket};
        *bucket = (uint32_t)sightings->list.count;
        address += length;
        left -= length;
    }
}

const struct sr_moment *sr_sightings_find(const struct sr_sightings *sightings, uint64_t address,
                                          uint8_t *seen) {
    uint32_t next = sightings->buckets[bucket_of(address)];
    for (int i = 0; next != 0 && i < LONGEST_SEARCH; i++) {
        const struct sr_sighting *sighting = &sightings->list.items[next - 1];
        if (address - sighting->address < sighting->length) {
            *seen = sightings->bytes.items[sighting->offset + (address - sighting->address)];
            return sighting->read;
        }
        next = sighting->next;
    }
    return NULL;
}

void sr_sightings_release(struct sr_sightings *sightings) {
    SR_RELEASE(sightings->list);
    SR_RELEASE(sightings->bytes);
}
