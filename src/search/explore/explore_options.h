/* What an exploration is to run. */
#ifndef SR_SEARCH_EXPLORE_EXPLORE_OPTIONS_H
#define SR_SEARCH_EXPLORE_EXPLORE_OPTIONS_H

#include "run/subject/hit.h"
#include "search/instants/instants.h"

struct sr_exploration;

/* All zeros is each start with no advance, and each fault. */
struct sr_explore_options {
    uint32_t advances;
    /* Where samples start. `with_reuse` adds the stage that warms the caches earlier. */
    struct sr_instant_choice instants;
    uint32_t span; /* a sample need last no more events than this; 0 for any */
    bool no_tears, no_cold, no_warm;
    bool no_faults;     /* nor kills */
    bool whole_steps;   /* advance only to the ends of program steps; give no span with it */
    bool counts_errors; /* in the setup's tally */
    bool first_look;
    bool by_use; /* trust the adapter, which must have SR_NOTES_USES, to skip more */
    uint32_t jobs;
    uint32_t shard, shards; /* from 0. Together the shards run just what one exploration would. */
    double deadline;
    uint64_t work_limit; /* 0 for none; in runs of a small case, and repeatable with one job */

    void *context;
    /* For each crash, and for any other finding once or more: at least once for each way of
     * disturbing a read that gives it. The hit has a schedule. False stops the search. */
    bool (*on_finding)(void *context, const struct sr_hit *hit);
    /* Optional. Many times a second. */
    void (*on_progress)(void *context, const struct sr_exploration *so_far);
    /* Optional. Runs in a child, after each schedule that does not crash, and turns `digest` on. */
    void (*on_outcome)(void *context, const struct sr_schedule *schedule,
                       const struct sr_outcome *outcome);
};

#endif
