/* A profiler frozen in a system call. Starting and attaching take tens to hundreds of
 * milliseconds, and forking the frozen process takes about one. */
#ifndef SR_UNWINDERS_PROFILERS_CHECKPOINT_H
#define SR_UNWINDERS_PROFILERS_CHECKPOINT_H

#include <stdbool.h>
#include <sys/types.h>

struct sr_checkpoint;

/* Freezes a child of ours that waits in an intercepted call, which is thereby withdrawn. Null,
 * with the process left waiting, if a fork would not copy it whole or it cannot be traced. */
struct sr_checkpoint *sr_checkpoint_take(pid_t pid);

/* Returns a new child of ours that is about to make that call again, or -1. One at a time: the
 * copies share their open files, whose positions this puts back. */
pid_t sr_checkpoint_fork(struct sr_checkpoint *checkpoint);

/* Kills and reaps the frozen process. */
void sr_checkpoint_kill(const struct sr_checkpoint *checkpoint);
/* The frozen process stays until it is killed or we exit. */
void sr_checkpoint_free(struct sr_checkpoint *checkpoint);

#endif
