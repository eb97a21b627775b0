/* What a scenario has seen. It lies in shared memory, so it outlasts a crash, and any thread or
 * forked child may add to it. Doing so orders nothing in TSan's eyes. */
#ifndef SR_SEARCH_SCENARIO_TALLY_H
#define SR_SEARCH_SCENARIO_TALLY_H

#include <stdatomic.h>

#include "run/subject/subject.h"

enum { SR_TALLY_TEXT = 512 };

struct sr_breach {
    enum sr_verdict verdict;
    uint64_t sample; /* from 1 */
    char reason[SR_TALLY_TEXT];
    /* For a wrong stack, both stacks on a line each, leaf first. They may hold any bytes. */
    char truth[SR_TALLY_TEXT], reported[SR_TALLY_TEXT];
};

/* All zeros is empty. */
struct sr_tally {
    struct sr_build_name python;
    _Atomic uint64_t samples; /* started */
    _Atomic uint64_t raced;   /* samples in which the target changed something that was read */
    _Atomic uint64_t verdicts[SR_VERDICT_COUNT];
    _Atomic uint64_t missed_cues;
    const struct sr_acceptance *_Atomic accepted; /* an entry that covered a finding, or null */
    atomic_bool found;
    struct sr_breach breach; /* the first; whole once the scenario has ended */
};

/* Returns the new count. */
static inline uint64_t sr_tally_add(_Atomic uint64_t *count, uint64_t amount) {
    return atomic_fetch_add_explicit(count, amount, memory_order_relaxed) + amount;
}

static inline bool sr_tally_has_breach(const struct sr_tally *tally) {
    return atomic_load_explicit(&tally->found, memory_order_relaxed);
}

/* Counts the oracle's verdicts on one sample of the subject, and keeps the first finding that its
 * setup does not accept. */
void sr_tally_judge(struct sr_tally *tally, struct sr_oracle *oracle,
                    const struct sr_subject *subject, const struct sr_answer *answer,
                    const struct sr_circumstances *circumstances);

/* Whether the subject's setup accepts the finding. If so, the tally notes the entry. The subject's
 * path is the scenario's name, which an entry's `case=` may give with or without ".case". */
bool sr_tally_accept(struct sr_tally *tally, const struct sr_subject *subject,
                     enum sr_verdict verdict, const char *reason);

/* A crash, a hang or a leak. */
void sr_tally_fault(struct sr_tally *tally, enum sr_verdict verdict, const char *reason);

/* Has LeakSanitizer, if there is one, report what has leaked so far. That is a `bloat`. */
void sr_tally_check_leaks(struct sr_tally *tally);

#endif
