/* What a run gave: its findings, counts, trace and latest answer. */
#ifndef SR_ENGINE_RUNNER_OUTCOME_H
#define SR_ENGINE_RUNNER_OUTCOME_H

#include "engine/oracle/detail.h"
#include "engine/runner/error_tally.h"
#include "engine/runner/server.h"

/* The second is more than the oracle and the runner have reasons. */
enum { SR_TRACE_ACCESSES = 1 << 17, SR_OUTCOME_FINDINGS = 64 };

/* What a finding needs, from the least. */
enum sr_finding_class {
    SR_REACHABLE, /* only what CPython and the kernel can do */
    SR_INJECTED,  /* a failed or short read that the kernel would not give there */
    SR_CORRUPT,   /* bytes that were poked */
    SR_CLASS_COUNT
};

extern const char *const sr_class_names[SR_CLASS_COUNT];

/* The first with its verdict, reason and detail. */
struct sr_finding {
    struct sr_judgement judgement;
    uint32_t sample; /* from 1 */
    struct sr_circumstances circumstances;
    enum sr_finding_class needs;
    uint32_t count;          /* of the judgements like it */
    struct sr_detail detail; /* empty without `with_details` */
};

/* Kept up to date as the run goes, and free of pointers but for constant text, so a parent that
 * shares it with a forked child sees how far the child got. Make one with sr_outcome_new. */
struct sr_outcome {
    uint32_t finding_count;
    enum sr_finding_class needs; /* of the run so far */
    uint64_t
        verdicts[SR_VERDICT_COUNT]; /* one for each judgement; none where only safety is judged */
    uint32_t samples;               /* started so far, with the closing one */
    uint64_t accesses;
    uint32_t deepest;     /* the most Python frames in one reported stack */
    uint32_t missed_cues; /* cues whose access never came: the schedule has drifted */
    uint64_t digest;      /* with `digest`: a hash of every answer */
    bool in_unwinder;     /* the adapter is running, so a crash now is its own */
    bool serving;         /* it waits for an access, so the time is not its own */
    struct sr_circumstances circumstances; /* of the latest sample */
    uint32_t trace_count;                  /* with `trace`: the first accesses of the run */
    struct sr_finding findings[SR_OUTCOME_FINDINGS];
    struct sr_access trace[SR_TRACE_ACCESSES];
    struct sr_answer answer; /* of the latest sample */
};

/* Whether the trace was full before the latest sample began. */
static inline bool sr_outcome_lost_last_sample(const struct sr_outcome *outcome) {
    return outcome->trace_count == SR_TRACE_ACCESSES &&
           outcome->trace[SR_TRACE_ACCESSES - 1].sample < outcome->samples;
}

/* Zeroed, and shared with children forked later. */
struct sr_outcome *sr_outcome_new(void);
void sr_outcome_free(struct sr_outcome *outcome);

/* The rest is for the runner, after each sample. */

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
/* Counts the answer's error message, and adds a finding if it is wanted. Either may be null. */
void sr_outcome_judge_error(struct sr_outcome *outcome, struct sr_error_tally *errors,
                            const char *wanted);

#endif
