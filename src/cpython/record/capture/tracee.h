/* A program that we start and trace, with its threads and its children.
 *
 * The kernel kills them all if we die. Waiting reaps any child of ours, so have no others. */
#ifndef SR_CPYTHON_RECORD_TRACEE_H
#define SR_CPYTHON_RECORD_TRACEE_H

#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"

enum sr_task_state {
    SR_TASK_RUNNING,
    SR_TASK_STOPPED,
    SR_TASK_ENDED,
};

struct sr_traced_thread {
    pid_t tid;
    enum sr_task_state state;
    int status; /* of its latest stop or its end, as waitpid gave it */
};

/* All zeros is ready to start. */
struct sr_tracee {
    pid_t pid;
    SR_ARRAY(struct sr_traced_thread)
    threads;                   /* the main one first; in the window, positions never change */
    SR_ARRAY(pid_t) children;  /* and all their descendants, which run freely */
    bool child_stopped;        /* one of those has raised SIGSTOP */
    bool (*interrupted)(void); /* optional; ends every wait */
};

/* Searches PATH for argv[0]. With `quiet`, its standard output goes to standard error. */
bool sr_tracee_start(struct sr_tracee *tracee, char *const *argv, bool quiet,
                     struct sr_error *error);

/* Lets it run until it raises SIGSTOP or `seconds` pass, and stops every thread. Unless
 * `opens_on_time`, running out of time is a failure. The threads that have ended are forgotten. */
bool sr_tracee_run_to_window(struct sr_tracee *tracee, double seconds, bool opens_on_time,
                             struct sr_error *error);

/* Notes the next stop or end in `threads`, which may grow. False if `seconds` pass first. With
 * SR_WAIT_FOREVER it blocks and cannot be interrupted. */
#define SR_WAIT_FOREVER (-1.0)
bool sr_tracee_wait(struct sr_tracee *tracee, double seconds);

bool sr_tracee_is_interrupted(const struct sr_tracee *tracee);
/* Whether the thread sleeps in a system call. */
bool sr_tracee_is_asleep(const struct sr_tracee *tracee, pid_t tid);
/* Stops the threads that are running, with whatever status comes first. */
void sr_tracee_stop_all(struct sr_tracee *tracee);

/* The signal that a stopped thread is about to receive, or 0. */
int sr_pending_signal(const struct sr_traced_thread *thread);

struct sr_exit_text {
    char text[64];
};

/* "exited with status 1" or "was killed by signal 6 (Aborted)", for an ended thread's status. */
struct sr_exit_text sr_describe_exit(int status);

/* Kills and reaps them all, and leaves *tracee as zeros. */
void sr_tracee_kill(struct sr_tracee *tracee);

#endif
