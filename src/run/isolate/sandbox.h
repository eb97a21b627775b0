/* Runs cases in a forked child, so that a crash or a spin in the unwinder becomes a finding. One
 * child serves many runs, and is replaced only when it dies. */
#ifndef SR_RUN_ISOLATE_SANDBOX_H
#define SR_RUN_ISOLATE_SANDBOX_H

#include "run/isolate/call_stacks.h"
#include "run/subject/hit.h"
#include "run/subject/subject.h"

/* One run. The pointers last until the sandbox's next run. */
struct sr_trial {
    bool found;
    struct sr_identity identity;         /* of the first finding */
    uint64_t verdicts[SR_VERDICT_COUNT]; /* the outcome's, with any crash or spin added */
    const struct sr_outcome *outcome;    /* as far as the run got */
    /* Set if the unwinder crashed or spun. The outcome has no finding for that: it happened in
     * sample outcome->samples, after the last access of the trace. */
    bool died;
    const struct sr_crash *crash; /* null unless it crashed */
    /* What the child wrote to standard error as it crashed, with the sanitizer's report. A crash
     * at a stack that this process has seen before repeats the first one's report. */
    struct sr_slice log;
    struct sr_identity death; /* with `died` */
    uint64_t work;            /* as in work.h */
    bool unmade;              /* real CPython could not run the variant */
    bool recorded; /* it asked real CPython for another program, which `work` leaves out */
};

/* All the findings of a run with `keep_going`, in order. A crash or a spin is the last. */
size_t sr_trial_count(const struct sr_trial *trial);
struct sr_hit sr_trial_hit(const struct sr_trial *trial, size_t index);

struct sr_sandbox;

/* How a sandbox runs cases, beyond what its subject's setup says. */
enum sr_sandbox_manner {
    SR_RUN_TRACED = 1 << 0,     /* fill the outcome's trace */
    SR_RUN_DIGESTED = 1 << 1,   /* and its digest */
    SR_RUN_KEEP_GOING = 1 << 2, /* after a wrong answer */
    SR_RUN_AS_STORED = 1 << 3,  /* judge answers after an injected fault too, as a replay does */
    SR_RUN_COUNTED = 1 << 4,    /* count a profiler's errors in the setup's tally */
};

/* The subject must outlive the sandbox. `manner` has sr_sandbox_manner bits. */
struct sr_sandbox *sr_sandbox_new(struct sr_subject *subject, unsigned manner);
void sr_sandbox_free(struct sr_sandbox *sandbox);

/* For the next runs: as in sr_run_options. The patch is copied, and may be null. */
void sr_sandbox_experiment(struct sr_sandbox *sandbox, uint32_t only_sample,
                           const struct sr_patch *patch);
/* For the next runs: `known_to_hang`. */
void sr_sandbox_expect_hang(struct sr_sandbox *sandbox, bool expected);
/* As sr_worker_expect_spin. */
void sr_sandbox_expect_spin(struct sr_sandbox *sandbox, bool expected);
/* Before the first run of a traced sandbox. */
void sr_sandbox_watch_calls(struct sr_sandbox *sandbox, struct sr_call_stacks *stacks);

/* Gives the next run a fresh child, whose heap holds nothing from earlier runs. */
void sr_sandbox_renew(struct sr_sandbox *sandbox);

/* Runs `variant` as sr_subject_set_case would set it, or the subject's own case if it is null.
 * The subject is not changed. False if the fault is not the unwinder's: the harness crashed, or
 * the child could not start or lacked something. A variant that real CPython cannot run has no
 * finding, and its outcome is not to be read. */
bool sr_sandbox_run(struct sr_sandbox *sandbox, const struct sr_case *variant,
                    struct sr_trial *trial, struct sr_error *error);

#endif
