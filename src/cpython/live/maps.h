/* A process's mappings, from /proc/PID/maps. */
#ifndef SR_CPYTHON_LIVE_MAPS_H
#define SR_CPYTHON_LIVE_MAPS_H

#include <sys/types.h>

#include "base/array.h"
#include "base/text.h"

struct sr_region {
    uint64_t start, end, offset;
    bool readable, writable, executable, shared;
    bool deleted;         /* its file has been removed or replaced */
    struct sr_slice path; /* without " (deleted)"; "[stack]" and the like; empty if anonymous */
};

struct sr_maps {
    SR_ARRAY(struct sr_region) regions; /* by address */
    struct sr_text text;                /* which the paths point into */
};

/* Replaces *maps, which starts as zeros. Returns 0 or an errno. */
int sr_maps_read(pid_t pid, struct sr_maps *maps);
void sr_maps_release(struct sr_maps *maps);

/* The one that holds the address, or null. */
const struct sr_region *sr_maps_find(const struct sr_maps *maps, uint64_t address);

/* One line, without its end. The path points into it. */
bool sr_region_parse(struct sr_slice line, struct sr_region *region);

#endif
