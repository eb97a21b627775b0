#include "engine/timeline/object_lookup.h"

#include <string.h>

#include "base/random.h"

/* Small objects are filed by small cells and large ones by large, so that neither a page full of
 * frames nor a runtime of 100 pages makes long lists. */
enum { SMALL_CELL_BITS = 8, LARGE_CELL_BITS = 16, LARGEST_SMALL_OBJECT = 2048 };

/* A dead object is looked for among this many of its bucket's newest. */
enum { REMEMBERED_DEAD = 4096 };

static uint32_t *bucket_of(struct sr_object_lookup *lookup, uint64_t cell, unsigned cell_bits) {
    return &lookup->buckets.items[sr_mix(cell << 5 | cell_bits) & (lookup->buckets.count - 1)];
}

static void add_entry(struct sr_object_lookup *lookup, const struct sr_object *objects,
                      uint32_t object, uint32_t *bucket) {
    uint32_t own = (uint32_t)lookup->entries.count;
    struct sr_object_lookup_entry *entry = SR_PUSH(lookup->entries);
    const struct sr_object_lookup_entry *entries = lookup->entries.items;
    *entry = (struct sr_object_lookup_entry){object, *bucket, 0, own, *bucket};
    *bucket = own;
    if (entry->next == SR_NO_INDEX)
        return;
    const struct sr_object_lookup_entry *next = &entries[entry->next], *jump = &entries[next->jump];
    entry->depth = next->depth + 1;
    entry->jump = next->depth - jump->depth == jump->depth - entries[jump->jump].depth
                      ? jump->jump
                      : entry->next;
    while (entry->next_alive != SR_NO_INDEX &&
           objects[entries[entry->next_alive].object].life.last < objects[object].life.first)
        entry->next_alive = entries[entry->next_alive].next_alive;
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
        for (uint64_t cell = object->address >> bits; cell <= last; cell++)
            add_entry(lookup, timeline->objects.items, i, bucket_of(lookup, cell, bits));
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

/* The first entry from this one on whose object was born by `instant`, or SR_NO_INDEX. */
static uint32_t skip_unborn(const struct sr_object_lookup_entry *entries,
                            const struct sr_object *objects, uint32_t entry, sr_instant instant) {
    while (entry != SR_NO_INDEX && objects[entries[entry].object].life.first > instant) {
        uint32_t jump = entries[entry].jump;
        bool far = jump != entry && objects[entries[jump].object].life.first > instant;
        entry = far ? jump : entries[entry].next;
    }
    return entry;
}

static const struct sr_object *search_buckets(struct sr_object_lookup *lookup,
                                              const struct sr_object *objects, uint64_t address,
                                              sr_instant instant, bool with_dead) {
    static const unsigned cell_bits[] = {SMALL_CELL_BITS, LARGE_CELL_BITS};
    const struct sr_object_lookup_entry *entries = lookup->entries.items;
    const struct sr_object *best = NULL;
    for (size_t i = 0; i < SR_COUNT_OF(cell_bits); i++) {
        uint32_t entry = skip_unborn(
            entries, objects, *bucket_of(lookup, address >> cell_bits[i], cell_bits[i]), instant);
        for (size_t left = with_dead ? REMEMBERED_DEAD : SIZE_MAX; entry != SR_NO_INDEX && left > 0;
             left--) {
            const struct sr_object *object = &objects[entries[entry].object];
            if (address - object->address < object->size && is_better(object, best, instant))
                best = object;
            entry = with_dead ? entries[entry].next : entries[entry].next_alive;
        }
    }
    return best;
}

const struct sr_object *sr_object_lookup_find(struct sr_object_lookup *lookup,
                                              const struct sr_timeline *timeline, uint64_t address,
                                              sr_instant instant) {
    if (lookup->revision != timeline->revision || lookup->buckets.count == 0)
        index_objects(lookup, timeline);
    const struct sr_object *objects = timeline->objects.items;
    const struct sr_object *best = search_buckets(lookup, objects, address, instant, false);
    return best != NULL && best->life.last >= instant
               ? best
               : search_buckets(lookup, objects, address, instant, true);
}

void sr_object_lookup_release(struct sr_object_lookup *lookup) {
    SR_RELEASE(lookup->buckets);
    SR_RELEASE(lookup->entries);
}
