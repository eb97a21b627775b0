/* The stacks of a live process, as the JSON of `stackrace dump`. */
#ifndef SR_CPYTHON_LIVE_SNAPSHOT_H
#define SR_CPYTHON_LIVE_SNAPSHOT_H

#include <stackrace/unwind.h>

#include "base/json/json.h"
#include "cpython/live/attach.h"

struct sr_snapshot_options {
    bool native; /* keep the markers for C code */
    bool tasks;
    uint64_t greenlets; /* the address of their table, as in sr_async_roots, or 0 */
};

/* A new object, or null on failure, as when no thread can be read. A stack that is too busy to read
 * is tried again in a few more samples, so two stacks may be of different moments. It never writes.
 */
json_t *sr_snapshot_json(const struct sr_attached *process,
                         const struct sr_snapshot_options *options, struct sr_error *error);

/* Its threads and tasks that have this status. */
size_t sr_snapshot_count(const json_t *snapshot, enum sr_stack_status status);

#endif
