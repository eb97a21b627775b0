/* The bytes that the unwinder's reads saw, by address. Private to src/report. */
#ifndef SR_REPORT_READ_INDEX_H
#define SR_REPORT_READ_INDEX_H

#include "report/target_view.h"

enum { SR_INDEXED_READ_BUCKETS = 4096 };

struct sr_indexed_read {
    const struct sr_moment *read;
    uint64_t address;
    size_t length;
    size_t offset; /* of its bytes */
    uint32_t next; /* an older one in the same bucket, plus 1 */
};

/* All zeros is empty. Each indexed read lies within one page. */
struct sr_read_index {
    SR_ARRAY(struct sr_indexed_read) list;
    SR_ARRAY(uint8_t) bytes;
    uint32_t buckets[SR_INDEXED_READ_BUCKETS];
};

/* Remembers what a read sees in the view. Past a limit on memory, older reads are forgotten. */
void sr_read_index_add(struct sr_read_index *read_index, struct sr_target_view *view,
                       const struct sr_moment *read);
/* The latest read that saw this byte, and in *seen what it saw. Null if none did. */
const struct sr_moment *sr_read_index_find(const struct sr_read_index *read_index, uint64_t address,
                                           uint8_t *seen);
void sr_read_index_release(struct sr_read_index *read_index);

#endif
