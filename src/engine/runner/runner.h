/* The one engine: runs an unwinder over a timeline under a schedule, and has each sample judged.
 * It runs in the caller's process, so a crash in the unwinder is the caller's crash. */
#ifndef SR_ENGINE_RUNNER_RUNNER_H
#define SR_ENGINE_RUNNER_RUNNER_H

#include "engine/oracle/detail.h"
#include "engine/runner/error_tally.h"
#include "engine/runner/host.h"
#include "engine/runner/patch.h"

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

/* All zeros but `adapter` gives the defaults. */
struct sr_run_options {
    const struct sr_adapter *adapter;
    bool strict;
    bool spares_injected; /* after an injected fault only safety is judged, as in a corrupt case */
    bool trace, digest;   /* fill those parts of the outcome, which costs time */
    bool known_to_hang;   /* a hang would be no news, so it gets a small budget of accesses */
    bool keep_going;      /* go on after a wrong answer */
    bool with_details;    /* tell findings with one reason apart, as in detail.h */
    struct sr_error_tally *errors; /* counts a profiler's errors; or null */
    const char *wanted_error;      /* the outline of one that is a finding; or null */
    /* Optional. Called after each access is served, before the unwinder sees it. Unless `trace`
     * is set, the access may lack its kind and object. */
    void (*on_access)(void *context, const struct sr_access *access, const void *buffer);
    /* Optional. Gets each sr_note_use. */
    void (*on_use)(void *context, const void *bytes, size_t length);
    void (*on_frame)(void *context); /* Optional. Called before a reported frame is taken. */
    void *context;
    /* For experiments: */
    const struct sr_patch *patch; /* or null */
    uint32_t only_sample;         /* earlier answers are not judged, and it is the last; or 0 */
};

/* A sample with more accesses than this is a hang, for this reason. */
#define SR_OUT_OF_BUDGET "it passed its budget of reads"
uint64_t sr_access_budget(const struct sr_timeline *timeline);

struct sr_runner;

struct sr_runner *sr_runner_new(void);
void sr_runner_free(struct sr_runner *runner);

/* Resets the adapter, takes the schedule's samples and the closing one, and releases the adapter.
 * Replaces *outcome, and returns whether it has a finding. Running one timeline many times is
 * cheap. Accesses made during the reset are served at the first sample's instant, uncounted. */
bool sr_runner_run(struct sr_runner *runner, const struct sr_timeline *timeline,
                   const struct sr_schedule *schedule, const struct sr_run_options *options,
                   struct sr_outcome *outcome);

#endif
