/* The bytes that the unwinder's reads saw, by address. Private to src/report. */
#ifndef SR_REPORT_READ_INDEX_H
#define SR_REPORT_READ_INDEX_H

#include "report/target_view.h"

enum { SR_GLIMPSE_BUCKETS = 4096 };

struct sr_glimpse {
    const struct sr_moment *read;
    uint64_t address;
    size_t length;
    size_t offset; /* of its bytes */
    uint32_t next; /* an older one in the same bucket, plus 1 */
};

/* All zeros is empty. Each glimpse lies within one page. */
struct sr_glimpses {
    SR_ARRAY(struct sr_glimpse) list;
    SR_ARRAY(uint8_t) bytes;
    uint32_t buckets[SR_GLIMPSE_BUCKETS];
};

/* Remembers what a read sees in the scene. Past a limit on memory, older reads are forgotten. */
void sr_glimpses_add(struct sr_glimpses *glimpses, struct sr_scene *scene,
                     const struct sr_moment *read);
/* The latest read that saw this byte, and in *seen what it saw. Null if none did. */
const struct sr_moment *sr_glimpses_find(const struct sr_glimpses *glimpses, uint64_t address,
                                         uint8_t *seen);
void sr_glimpses_release(struct sr_glimpses *glimpses);

#endif
