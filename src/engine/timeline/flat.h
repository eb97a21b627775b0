/* Lays structures with arrays flat in a file, for another process of the same build to map. One
 * function that passes each array in turn serves both to write the file and to use the mapping. */
#ifndef SR_ENGINE_TIMELINE_FLAT_H
#define SR_ENGINE_TIMELINE_FLAT_H

#include "engine/timeline/timeline.h"

struct sr_flat_cursor {
    int file;
    char *mapping; /* writable; null while writing */
    size_t offset;
    bool failed; /* a write did, and errno says why */
};

/* `pointer` is a pointer's address. Writes the bytes there, or points it at those written. */
void sr_flat_pass(struct sr_flat_cursor *cursor, void *pointer, size_t size);
#define SR_FLAT_PASS(cursor, array)                                                                \
    sr_flat_pass(cursor, &(array).items, (array).count * sizeof(__typeof__(*(array).items)))
/* It must not be null. */
void sr_flat_pass_string(struct sr_flat_cursor *cursor, char **string);
/* Its arrays. The structure itself, and its `recording`, are the caller's to pass. */
void sr_flat_pass_timeline(struct sr_flat_cursor *cursor, struct sr_timeline *timeline);

#endif
