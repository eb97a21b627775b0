/* Searches for a case that crashes the unwinder as a report says that it crashed, or that gives the
 * setup's wanted error. It replays the known cases, then explores around them, then mutates them.
 * Other crashes are passed over. */
#ifndef SR_SEARCH_REPRODUCE_REPRODUCE_H
#define SR_SEARCH_REPRODUCE_REPRODUCE_H

#include "run/load/corpus.h"
#include "search/findings/findings.h"

struct sr_reproduce_options {
    const struct sr_crash *reported;
    const char *core; /* whose Python stacks it starts from; or null */
    const struct sr_corpus *known;
    /* For a file that does not load, unless it is only for another build. */
    void (*on_bad_file)(void *context, const char *path, const struct sr_error *error);
    void *context;

    uint64_t seed;
    uint64_t executions; /* stop after about this many; 0 for no limit */
    double seconds;      /* of CPU time; for a profiler, which is other processes, by the clock */
};

/* All zeros is empty. */
struct sr_reproduction {
    enum sr_likeness likeness;   /* of the best case */
    size_t core_steps;           /* in the case that was made from the core's stacks */
    struct sr_findings findings; /* that case alone, shrunk and saved; and the counts */
    SR_ARRAY(struct sr_identity) passed_over;
};

/* Fills an empty *reproduction. It stops at a reachable crash on the same lines, or in the same
 * frames if the report has no lines. After any other match it goes on for a bounded while, in the
 * hope of a better one. False if the harness broke. */
bool sr_reproduce(const struct sr_reproduce_options *options, const struct sr_setup *setup,
                  struct sr_reproduction *reproduction, struct sr_error *error);
void sr_reproduction_release(struct sr_reproduction *reproduction);

#endif
