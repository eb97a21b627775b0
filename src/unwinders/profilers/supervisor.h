/* Runs a profiler's process from one stop to the next, answering its calls on the way. */
#ifndef SR_UNWINDERS_PROFILERS_SUPERVISOR_H
#define SR_UNWINDERS_PROFILERS_SUPERVISOR_H

#include "unwinders/profilers/checkpoint.h"
#include "unwinders/profilers/intercept.h"
#include "unwinders/profilers/launch.h"

/* Of CPU time without an access. pystack, the slowest of ours, starts in 0.2 seconds, and spends
 * a few milliseconds between two reads. */
enum { SR_ATTACH_SPIN_SECONDS = 20, SR_SAMPLE_SPIN_SECONDS = 2 };

enum sr_stop {
    /* The goals of a run. */
    SR_STOP_LOOK,     /* it waits in a call that would show it something of the target */
    SR_STOP_ACCESS,   /* it waits in an access */
    SR_STOP_ATTACHED, /* it waits in the first access after its sign of having attached */
    SR_STOP_SLEEP,    /* it waits in a sleep */
    SR_STOP_LINE,     /* it has printed a whole line */
    SR_STOP_EXIT,
    /* It used too much CPU time between two accesses, or printed without end. */
    SR_STOP_SPIN,
    SR_STOP_NO_FORK, /* it was frozen, and then could not be copied */
};

/* A frozen process, and what we knew of it. All zeros is none. */
struct sr_frozen {
    struct sr_checkpoint *checkpoint;
    struct sr_text output;
    struct sr_task_lists task_lists;
};

/* Both leave none. The second leaves the process to sr_supervisor_end. */
void sr_frozen_kill(struct sr_frozen *frozen);
void sr_frozen_release(struct sr_frozen *frozen);

/* Set the first two members, and zero the rest. */
struct sr_supervisor {
    const struct sr_template *template;
    struct sr_interceptor *interceptor;
    struct sr_launch launch;
    pid_t process; /* the launched one or a copy of it; 0 if none runs */
    int exit_watch;
    int status; /* from waitpid, after SR_STOP_EXIT */
    bool holding;
    struct sr_call held; /* the call in which it waits, which the next run answers */
    struct sr_text output, errors;
};

/* Ends anything that runs or is frozen, and starts afresh. Fills in {pid}. */
bool sr_supervisor_launch(struct sr_supervisor *supervisor, const struct sr_words *command,
                          struct sr_error *error);

/* Runs until `goal`, an exit or a spin. Accesses go to sr_interceptor_answer with `host`. */
enum sr_stop sr_supervisor_run(struct sr_supervisor *supervisor, enum sr_stop goal,
                               struct sr_host *host, unsigned spin_seconds);

/* Whether it has given its template's sign of that. */
bool sr_supervisor_has_attached(const struct sr_supervisor *supervisor);

/* While it waits in a call: freezes it if it can, and then no process runs. */
bool sr_supervisor_freeze(struct sr_supervisor *supervisor, struct sr_frozen *frozen);
/* Replaces any running process with a copy of a frozen one. False if that is none. */
bool sr_supervisor_thaw(struct sr_supervisor *supervisor, const struct sr_frozen *frozen);

/* With `kill` false it only lets go, for a forked child that must leave its parent's alone. */
void sr_supervisor_end(struct sr_supervisor *supervisor, bool kill);

#endif
