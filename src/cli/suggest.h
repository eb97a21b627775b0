/* "Did you mean": the known name nearest to a mistyped one. */
#ifndef SR_CLI_SUGGEST_H
#define SR_CLI_SUGGEST_H

#include "base/slice.h"

/* Set `typed`, zero the rest, and consider each known name. */
struct sr_suggestion {
    struct sr_slice typed;
    const char *best; /* null while no name is near enough */
    size_t distance;
};

void sr_suggestion_consider(struct sr_suggestion *suggestion, const char *name);

#endif
