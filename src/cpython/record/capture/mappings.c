#include "cpython/record/capture/mappings.h"

#include <string.h>
#include <sys/mman.h>

static bool copy_identity(const struct sr_recording *from, struct sr_recorded_mapping *mapping) {
    for (size_t i = 0; from != NULL && i < from->mappings.count; i++) {
        const struct sr_recorded_mapping *other = &from->mappings.items[i];
        if (strcmp(other->path, mapping->path) == 0) {
            mapping->file_size = other->file_size;
            mapping->file_hash = other->file_hash;
            return true;
        }
    }
    return false;
}

static void insert_part(struct sr_recording *recording, size_t position,
                        const struct sr_region *region, uint64_t start, uint64_t end,
                        const struct sr_recording *known) {
    bool is_file = region->path.length > 0 && region->path.bytes[0] == '/';
    struct sr_recorded_mapping mapping = {
        .start = start,
        .end = end,
        .offset = is_file ? region->offset + (start - region->start) : 0,
        .protection = (region->readable ? PROT_READ : 0) | (region->writable ? PROT_WRITE : 0) |
                      (region->executable ? PROT_EXEC : 0),
        .shared = region->shared,
        .path = sr_slice_copy(region->path),
    };
    if (is_file && !region->deleted && !copy_identity(recording, &mapping) &&
        !copy_identity(known, &mapping))
        sr_recorded_mapping_identify(&mapping);
    SR_PUSH(recording->mappings);
    struct sr_recorded_mapping *place = &recording->mappings.items[position];
    memmove(place + 1, place, (recording->mappings.count - 1 - position) * sizeof *place);
    *place = mapping;
}

static void add_region(struct sr_recording *recording, const struct sr_region *region,
                       const struct sr_recording *known) {
    size_t next = 0;
    for (size_t high = recording->mappings.count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (recording->mappings.items[middle].end <= region->start)
            next = middle + 1;
        else
            high = middle;
    }
    for (uint64_t start = region->start;
         start < region->end && recording->mappings.count < SR_RECORDING_LIST_LIMIT;
         start = recording->mappings.items[next++].end) {
        uint64_t end = next < recording->mappings.count
                           ? SR_MIN(recording->mappings.items[next].start, region->end)
                           : region->end;
        if (start < end)
            insert_part(recording, next, region, start, end, known);
    }
}

void sr_mappings_add(struct sr_recording *recording, const struct sr_maps *maps,
                     const struct sr_recording *known) {
    for (size_t i = 0; i < maps->regions.count; i++)
        add_region(recording, &maps->regions.items[i], known);
}

void sr_mappings_add_transient(struct sr_recording *recording, const struct sr_timeline *timeline) {
    for (size_t i = timeline->start; i < timeline->events.count; i++) {
        const struct sr_event *event = &timeline->events.items[i];
        if (event->kind == SR_EVENT_MAP)
            add_region(recording,
                       &(struct sr_region){event->address, event->address + event->size,
                                           .readable = true, .writable = true},
                       NULL);
    }
}
