/* Runs every schedule of a subject within a bound, fewest advances first.
 *
 * A schedule has one racing sample, which may start at any instant. It runs with cold caches, and
 * with caches warmed by the case's own earlier samples or, if there are none, by a still sample at
 * the same instant. Schedules that must give the same answer and verdict as another are skipped.
 *
 * Under a deadline or a limit on work, no stage can use it all up before the races: each of the
 * others first gets a small share, and the rest of it waits until the races are done. */
#ifndef SR_SEARCH_EXPLORE_EXPLORE_H
#define SR_SEARCH_EXPLORE_EXPLORE_H

#include "run/isolate/worker.h"
#include "run/subject/subject.h"
#include "search/explore/explore_options.h"
#include "search/explore/stage.h"

enum { SR_MAX_STAGES = SR_MAX_ADVANCES + 5 };

struct sr_hits {
    struct sr_identity identity;
    uint64_t count;
};

struct sr_stage_result {
    struct sr_explore_stage stage;
    uint64_t schedules;
    uint32_t kinds, kinds_covered; /* of instant: those that it has, and those with a whole visit */
    bool finished;
};

/* All zeros is empty. */
struct sr_exploration {
    uint64_t schedules;
    uint64_t verdicts[SR_VERDICT_COUNT];
    SR_ARRAY(struct sr_hits) hits;
    struct sr_stage_result stages[SR_MAX_STAGES];
    size_t stage_count;
    bool finished;   /* every stage */
    bool overflowed; /* a sample made too many reads to follow, so some schedules were left out */
};

/* Replaces *exploration. False if the harness broke, or the options leave no instant. */
bool sr_explore(const struct sr_subject *subject, const struct sr_explore_options *options,
                struct sr_exploration *exploration, struct sr_error *error);
void sr_exploration_release(struct sr_exploration *exploration);

#endif
