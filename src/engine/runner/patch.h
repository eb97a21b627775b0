/* For experiments: bytes that reads get in place of the target's, even where it has none. */
#ifndef SR_ENGINE_RUNNER_PATCH_H
#define SR_ENGINE_RUNNER_PATCH_H

#include <string.h>

#include "engine/runner/server.h"

enum { SR_PATCH_BYTES = 64 << 10 };

/* All zeros changes nothing. */
struct sr_patch {
    uint64_t address;
    uint32_t size;
    uint32_t sample, nth; /* the first access that it applies to */
    uint32_t last_sample, last_nth;
    uint8_t bytes[SR_PATCH_BYTES];
};

/* Call it after the read has been served. Returns the bytes that the buffer then holds. */
static inline size_t sr_patch_apply(const struct sr_patch *patch, const struct sr_access *read,
                                    uint8_t *buffer, size_t copied) {
    if (read->write || read->sample < patch->sample || read->sample > patch->last_sample ||
        (read->sample == patch->sample && read->nth < patch->nth) ||
        (read->sample == patch->last_sample && read->nth > patch->last_nth) ||
        !sr_ranges_overlap(patch->address, patch->size, read->address, read->length))
        return copied;
    uint64_t first = SR_MAX(patch->address, read->address);
    size_t offset = first - read->address;
    size_t size = SR_MIN(patch->size - (first - patch->address), read->length - offset);
    if (offset > copied)
        return copied;
    memcpy(buffer + offset, patch->bytes + (first - patch->address), size);
    return SR_MAX(copied, offset + size);
}

#endif
