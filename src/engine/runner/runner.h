/* The one engine: runs an unwinder over a timeline under a schedule, and has each sample judged.
 * It runs in the caller's process, so a crash in the unwinder is the caller's crash. */
#ifndef SR_ENGINE_RUNNER_RUNNER_H
#define SR_ENGINE_RUNNER_RUNNER_H

#include "engine/runner/host.h"
#include "engine/runner/outcome.h"
#include "engine/runner/patch.h"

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
