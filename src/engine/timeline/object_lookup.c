#include "engine/timeline/object_lookup.h"

#include <string.h>

#include "base/random.h"

/* Small objects are filed by small cells and large ones by large, so that neither a page full of
 * frames nor a runtime of 100 pages makes long lists. */
enum { SMALL_CELL_BITS = 8, LARGE_CELL_BITS = 16, LARGEST_SMALL_OBJECT = 2048 };

static uint32_t *bucket_of(struct sr_object_lookup *lookup, uint64_t cell, unsigned cell_bits) {
    return &lookup->buckets.items[sr_mix(cell << 5 | cell_bits) & (lookup->buckets.count - 1)];
}

static void index_objects(struct sr_object_lookup *lookup, const struct sr_timeline *timeline) {
    size_t buckets = 64;
    while (buckets < timeline->objects.count * 2)
        buckets *= 2;
    SR_RESERVE(lookup->buckets, buckets);
    lookup->buckets.count = buckets;
    memset(lookup->buckets.items, 0xff, buckets * sizeof(uint32_t));
    lookup->entries.count = 0;
    for (uint32_t i = 0; i < timeline->objects.count; i++) {
        const struct sr_object *object = &timeline->objects.items[i];
        unsigned bits = object->size <= LARGEST_SMALL_OBJECT ? SMALL_CELL_BITS : LARGE_CELL_BITS;
        uint64_t last = (object->address + object->size) >> bits;
        for (uint64_t cell = object->address >> bits; cell <= last; cell++) {
            uint32_t *bucket = bucket_of(lookup, cell, bits);
            *SR_PUSH(lookup->entries) = (struct sr_object_lookup_entry){i, *bucket};
            *bucket = (uint32_t)lookup->entries.count - 1;
        }
    }
    lookup->revision = timeline->revision;
}

static bool is_better(const struct sr_object *object, const struct sr_object *best,
                      sr_instant instant) {
    if (best == NULL)
        return true;
    sr_instant seen = SR_MIN(object->life.last, instant);
    sr_instant best_seen = SR_MIN(best->life.last, instant);
    return seen != best_seen ? seen > best_seen : object > best;
}

const struct sr_object *sr_object_lookup_find(struct sr_object_lookup *lookup,
                                              const struct sr_timeline *timeline, uint64_t address,
                                              sr_instant instant) {
    static const unsigned cell_bits[] = {SMALL_CELL_BITS, LARGE_CELL_BITS};
    if (lookup->revision != timeline->revision || lookup->buckets.count == 0)
        index_objects(lookup, timeline);
    const struct sr_object *best = NULL;
    for (size_t i = 0; i < SR_COUNT_OF(cell_bits); i++) {
        uint32_t entry = *bucket_of(lookup, address >> cell_bits[i], cell_bits[i]);
        for (; entry != SR_NO_INDEX; entry = lookup->entries.items[entry].next) {
            const struct sr_object *object =
                &timeline->objects.items[lookup->entries.items[entry].object];
            if (address - object->address < object->size && object->life.first <= instant &&
                is_better(object, best, instant))
                best = object;
        }
    }
    return best;
}

void sr_object_lookup_release(struct sr_object_lookup *lookup) {
    SR_RELEASE(lookup->buckets);
    SR_RELEASE(lookup->entries);
}
