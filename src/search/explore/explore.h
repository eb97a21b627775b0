/* Runs every schedule of a subject within a bound, fewest advances first.
 *
 * A schedule has one racing sample, which may start at any instant. It runs with cold caches, and
 * with caches warmed by the case's own earlier samples or, if there are none, by a still sample at
 * the same instant. Schedules that must give the same answer and verdict as another are skipped. */
#ifndef SR_SEARCH_EXPLORE_EXPLORE_H
#define SR_SEARCH_EXPLORE_EXPLORE_H

#include "run/identity/identity.h"
#include "run/isolate/worker.h"
#include "run/subject/subject.h"

enum { SR_MAX_ADVANCES = 8 };

/* The schedules with exactly this many advances, or those with none and one failed or cut read. */
struct sr_explore_stage {
    uint32_t advances;
    bool faults;
};

struct sr_hit {
    struct sr_identity identity;
    const struct sr_crash *crash;       /* or null */
    const struct sr_schedule *schedule; /* for sr_subject_set_schedule */
};

struct sr_hits {
    struct sr_identity identity;
    uint64_t count;
};

/* All zeros is empty. */
struct sr_exploration {
    uint64_t schedules;
    uint64_t verdicts[SR_VERDICT_COUNT];
    SR_ARRAY(struct sr_hits) hits;
    struct {
        struct sr_explore_stage stage;
        uint64_t schedules;
        bool finished;
    } stages[SR_MAX_ADVANCES + 2]; /* in the order run */
    size_t stage_count;
    bool finished;   /* every stage */
    bool overflowed; /* a sample made too many reads to follow, so some schedules were left out */
};

/* All zeros is each start with no advance, and each fault. */
struct sr_explore_options {
    uint32_t advances;
    const struct sr_period *starts; /* null for all; it is clamped to the timeline */
    uint32_t span;                  /* a sample need last no more events than this; 0 for any */
    bool no_tears, no_faults, no_cold, no_warm;
    bool by_use; /* trust the adapter, which must have SR_NOTES_USES, to skip more */
    uint32_t jobs;
    uint32_t shard, shards; /* from 0. Together the shards run just what one exploration would. */
    double deadline;
    uint64_t work_limit; /* 0 for none; in runs of a small case, and repeatable with one job */

    void *context;
    /* For each crash, and for any other finding once or more: at least once for each way of
     * disturbing a read that gives it. False stops the search. */
    bool (*on_finding)(void *context, const struct sr_hit *hit);
    /* Optional. About ten times a second. */
    void (*on_progress)(void *context, const struct sr_exploration *so_far);
    /* Optional. Runs in a child, after each schedule that does not crash, and turns `digest` on. */
    void (*on_outcome)(void *context, const struct sr_schedule *schedule,
                       const struct sr_outcome *outcome);
};

/* Replaces *exploration. False if the harness broke. */
bool sr_explore(const struct sr_subject *subject, const struct sr_setup *setup,
                const struct sr_explore_options *options, struct sr_exploration *exploration,
                struct sr_error *error);
void sr_exploration_release(struct sr_exploration *exploration);

#endif
