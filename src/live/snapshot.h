/* The stacks of a live process, as the JSON of `stackrace dump`. */
#ifndef SR_LIVE_SNAPSHOT_H
#define SR_LIVE_SNAPSHOT_H

#include "live/attach.h"
#include "json/json.h"

struct sr_snapshot_options {
    bool native; /* keep the markers for C code */
};

/* A new object, or null if the process has gone. A thread that is too busy to read is tried again
 * in a few more samples, so two threads' stacks may be of different moments. It never writes. */
json_t *sr_snapshot_json(const struct sr_attached *process,
                         const struct sr_snapshot_options *options, struct sr_error *error);

#endif
