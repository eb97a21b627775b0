/* Judges one sample against the truth. It knows nothing of the unwinder but its dialect and its
 * promises. docs/verdicts.md defines the verdicts. */
#ifndef SR_ENGINE_ORACLE_ORACLE_H
#define SR_ENGINE_ORACLE_ORACLE_H

#include <stackrace/adapter.h>

#include "engine/oracle/answer.h"
#include "engine/oracle/judgement.h"

extern const char *const sr_verdict_names[SR_VERDICT_COUNT];

/* What happened to a sample. */
struct sr_circumstances {
    struct sr_period window; /* from its first access to its last */
    uint32_t advances;       /* the times that the target moved inside the window */
    bool faulted;            /* the schedule failed an access or cut it short */
    uint32_t max_stacks;     /* as in sr_adapter; 0 for no limit */
};

struct sr_oracle;

struct sr_oracle *sr_oracle_new(void);
void sr_oracle_free(struct sr_oracle *oracle);

/* Optional, for speed. Promises that until the next call only this truth is judged, unchanged, and
 * that neither end of the window moves back. A sample then costs nothing for the strands that have
 * ended or are yet to start. */
void sr_oracle_restart(struct sr_oracle *oracle, const struct sr_truth *truth);

/* Judges each reported stack, and each strand that should have been reported. The *count
 * judgements last until the next call. */
const struct sr_judgement *sr_oracle_judge(struct sr_oracle *oracle, const struct sr_truth *truth,
                                           const struct sr_answer *answer,
                                           const struct sr_dialect *dialect,
                                           const struct sr_circumstances *circumstances,
                                           size_t *count);

/* What must hold whatever the target does or holds: all reported text is UTF-8. False if it is, and
 * otherwise sets *judgement, which names no strand. */
bool sr_find_invalid_text(const struct sr_answer *answer, struct sr_judgement *judgement);

/* Whether a verdict breaks the contract. With `strict`, all but exact and declined do. */
bool sr_is_breach(const struct sr_promise promises[SR_MAX_PROMISES], bool strict,
                  enum sr_verdict verdict, uint32_t advances);

#endif
