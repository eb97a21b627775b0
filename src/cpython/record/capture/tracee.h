/* A program that we start and trace, with its threads and its children.
 *
 * The kernel kills them all if we die. Waiting reaps any child of ours, so have no others.
 * SIGCHLD is blocked meanwhile. */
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

/* When the window opens. A SIGSTOP always opens it, and is never delivered. */
struct sr_opening {
    double seconds; /* to wait */
    bool on_time;   /* it opens when they have passed; otherwise that is a failure */
    /* Optional: seconds of a process's life that are not counted. */
    double (*delay)(pid_t pid);
    /* Optional: asked after each mmap of any process, and opens the window there. */
    bool (*is_ready)(pid_t pid, const void *context);
    const void *context;
};

/* All zeros is ready to start. */
struct sr_tracee {
    bool (*interrupted)(void); /* optional; ends every wait */
    const char *valgrind;      /* optional: until a window opens, Python runs under this tool */
    pid_t pid;                 /* of the process that was started, or that opened the window */
    /* The main one first. Positions change only in sr_tracee_forget_ended_threads. */
    SR_ARRAY(struct sr_traced_thread) threads;
    SR_ARRAY(pid_t) others;           /* the threads of all other processes, which run freely */
    const struct sr_opening *opening; /* while that is awaited */
};

/* Searches PATH for argv[0]. With `quiet`, its standard output goes to standard error. */
bool sr_tracee_start(struct sr_tracee *tracee, char *const *argv, bool quiet,
                     struct sr_error *error);

/* Lets everything run until the window opens, and stops each thread of the process that opened it,
 * which becomes the tracee's. The threads that have ended are forgotten. */
bool sr_tracee_run_to_window(struct sr_tracee *tracee, const struct sr_opening *opening,
                             struct sr_error *error);

/* Notes the next stop or end in `threads`, which may grow. False if `seconds` pass first. With
 * SR_WAIT_FOREVER it blocks and cannot be interrupted. */
#define SR_WAIT_FOREVER (-1.0)
bool sr_tracee_wait(struct sr_tracee *tracee, double seconds);

bool sr_tracee_is_interrupted(const struct sr_tracee *tracee);
/* Whether the thread sleeps in a system call. */
bool sr_tracee_is_asleep(const struct sr_tracee *tracee, pid_t tid);
bool sr_tracee_is_all_asleep(const struct sr_tracee *tracee);
/* All but the main one. */
void sr_tracee_forget_ended_threads(struct sr_tracee *tracee);
/* If it is stopped. `signal` is delivered, unless it is 0. */
void sr_tracee_resume(struct sr_traced_thread *thread, int signal);
/* Stops the threads that are running, with whatever status comes first. */
void sr_tracee_stop_all(struct sr_tracee *tracee);

/* The signal that a stopped thread is about to receive, or 0. */
int sr_pending_signal(const struct sr_traced_thread *thread);

/* Whether it has stopped inside a system call, whose writes are still to come. */
bool sr_is_inside_call(const struct sr_traced_thread *thread);

struct sr_exit_text {
    char text[64];
};

/* "exited with status 1" or "was killed by signal 6 (Aborted)", for an ended thread's status. */
struct sr_exit_text sr_describe_exit(int status);

/* Kills every other process, and makes that one the tracee's again. It must have one thread. */
void sr_tracee_return_to(struct sr_tracee *tracee, pid_t pid);
/* Kills and reaps them all, and leaves *tracee as zeros. */
void sr_tracee_kill(struct sr_tracee *tracee);

#endif
