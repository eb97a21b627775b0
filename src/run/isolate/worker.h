/* A forked child that runs a job on request, under a watchdog. Sandboxes and explorers are built
 * on it. The child sees the parent's memory as it was at the fork, and shared memory as it is.
 * Use workers from one thread. A child never outlives its parent, and never runs exit handlers. */
#ifndef SR_RUN_ISOLATE_WORKER_H
#define SR_RUN_ISOLATE_WORKER_H

#include <sys/types.h>

#include "engine/runner/runner.h"
#include "run/identity/identity.h"

/* How long a job that has no end of its own should run: between jobs, the parent looks at its
 * deadline and at Ctrl-C. */
#define SR_JOB_SECONDS 0.1

enum sr_job_end {
    SR_JOB_DONE,
    SR_JOB_CRASHED, /* in the unwinder */
    SR_JOB_SPUN,    /* the unwinder ran or slept for too long without an access */
    SR_JOB_BROKE,   /* not the unwinder's fault: see `error` */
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

/* Zeroed memory that children forked later share. Only the part used takes room. */
void *sr_shared_new(size_t size);
void sr_shared_free(void *memory, size_t size);

/* The job runs the unwinder through sr_worker_run. */
struct sr_worker *sr_worker_new(void (*job)(void *context), void *context);
void sr_worker_free(struct sr_worker *worker);
/* Of the child's latest run. */
struct sr_outcome *sr_worker_outcome(const struct sr_worker *worker);

/* Starts the job, in a new child if there is none. */
void sr_worker_start(struct sr_worker *worker);
/* Waits for one of the started workers to end its job, and returns its index. */
size_t sr_workers_wait(struct sr_worker *const *workers, size_t count,
                       struct sr_job_result *result);
/* Ends the child, so that the next job gets a fresh one. */
void sr_worker_retire(struct sr_worker *worker);

/* In the child: sr_runner_run, into the worker's outcome. */
bool sr_worker_run(struct sr_worker *worker, const struct sr_timeline *timeline,
                   const struct sr_schedule *schedule, const struct sr_run_options *options);

/* In the child, before a run into the worker's outcome by other means: calms the watchdog. */
void sr_worker_note_progress(struct sr_worker *worker);

/* Whether a run leaked or was abandoned, so that the child should be retired after it. */
bool sr_outcome_needs_new_process(const struct sr_outcome *outcome);

/* In the child: names the process group that it has started, or with 0 says that there is none.
 * When the child ends, its parent, which must be a subreaper, kills and reaps that group. */
void sr_worker_set_child_group(pid_t group);

/* In the child, for an adapter whose unwinder is another process. The first says that the
 * unwinder died: `kind` is a constant phrase such as "SEGV" or "panic", and any frames are taken
 * from `log`. The second says that it spins. The third gives up with no finding, and the search
 * fails with that error. Outside a worker, each writes to standard error and aborts. */
_Noreturn void sr_worker_report_crash(const char *kind, struct sr_slice log);
_Noreturn void sr_worker_report_spin(void);
_Noreturn void sr_worker_give_up(const struct sr_error *error);

#endif
