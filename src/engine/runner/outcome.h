/* How the runner fills an outcome, after each sample. Private to src/engine/runner. */
#ifndef SR_ENGINE_RUNNER_OUTCOME_H
#define SR_ENGINE_RUNNER_OUTCOME_H

#include "engine/runner/runner.h"

/* Lists it, or counts it with one like it. */
void sr_outcome_add_finding(struct sr_outcome *outcome, const struct sr_judgement *judgement,
                            struct sr_detail detail);
/* The same for a hang or a bloat, whose verdict it also counts. */
void sr_outcome_add_failure(struct sr_outcome *outcome, enum sr_verdict verdict,
                            const char *reason);

/* Updates `deepest` and `digest`. */
void sr_outcome_summarise_answer(struct sr_outcome *outcome, bool with_digest);
/* Adds a finding for text that is not UTF-8, unless the oracle has just said the same. */
void sr_outcome_judge_text(struct sr_outcome *outcome, bool was_judged);
/* Counts the answer's error message, and adds a finding if it is the one that is wanted. */
void sr_outcome_judge_error(struct sr_outcome *outcome, const struct sr_run_options *options);

#endif
