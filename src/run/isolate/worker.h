/* A forked child that runs a job on request, under a watchdog, and the pool in which every search
 * runs several. The child sees the parent's memory as it was at the fork, and shared memory as it
 * is. Use workers from one thread. A child never outlives its parent, and never runs exit handlers.
 */
#ifndef SR_RUN_ISOLATE_WORKER_H
#define SR_RUN_ISOLATE_WORKER_H

#include "engine/runner/runner.h"
#include "run/identity/identity.h"
#include "run/isolate/crash_record.h"

/* How long a job that has no end of its own should run: between jobs, the parent looks at its
 * deadline and at Ctrl-C. */
#define SR_JOB_SECONDS 0.1

enum { SR_MAX_JOBS = 256 }; /* in one pool */

#define SR_SPIN_REASON "the unwinder runs on without reading anything"

enum sr_job_end {
    SR_JOB_DONE,
    SR_JOB_CRASHED, /* in the unwinder */
    SR_JOB_SPUN,    /* the unwinder ran or slept for too long without an access */
    SR_JOB_BROKE,   /* not the unwinder's fault, or too slow to end after Ctrl-C: see `error` */
};

/* The pointers last until the worker's next job. */
struct sr_job_result {
    enum sr_job_end end;
    struct sr_identity identity; /* of a crash or a spin */
    const struct sr_crash *crash;
    struct sr_slice log;
    struct sr_error error;
};

struct sr_worker;

/* The job runs the unwinder through sr_worker_run. */
struct sr_worker *sr_worker_new(void (*job)(void *context), void *context);
void sr_worker_free(struct sr_worker *worker);
/* Of the child's latest run. */
struct sr_outcome *sr_worker_outcome(const struct sr_worker *worker);

/* Turn the watchdog off for a job that runs no unwinder in the child's own process, and so may take
 * any time. */
void sr_worker_watch(struct sr_worker *worker, bool watched);

/* The watchdog then has a tenth of its patience. Check any spin that it reports without that. */
void sr_worker_expect_spin(struct sr_worker *worker, bool expected);

/* Runs the job once, in a new child if there is none. */
void sr_worker_do_job(struct sr_worker *worker, struct sr_job_result *result);

/* Whoever hands out the jobs of a pool. `index` is a worker's. */
struct sr_pool_owner {
    void *context;
    /* Prepares the idle worker's next job. False if there is none now. */
    bool (*start)(void *context, size_t index);
    void (*finish)(void *context, size_t index, const struct sr_job_result *result);
    /* Optional. Called after each job, and about twenty times a second. */
    void (*tick)(void *context);
};

/* Keeps the workers busy, until all are idle and none gets a job. */
void sr_pool_run(struct sr_worker *const *workers, size_t count, const struct sr_pool_owner *owner);

/* Of this process, of its children that have ended, and of this worker's. */
double sr_cpu_seconds_with(const struct sr_worker *worker);

/* Ends the child, so that the next job gets a fresh one. */
void sr_worker_retire(struct sr_worker *worker);

/* In the child: sr_runner_run, into the worker's outcome. */
bool sr_worker_run(struct sr_worker *worker, const struct sr_timeline *timeline,
                   const struct sr_schedule *schedule, const struct sr_run_options *options);

/* In the child, before a run into the worker's outcome by other means: calms the watchdog. */
void sr_worker_note_progress(struct sr_worker *worker);

/* Whether a run leaked or was abandoned, so that the child should be retired after it. */
bool sr_outcome_needs_new_process(const struct sr_outcome *outcome);

#endif
