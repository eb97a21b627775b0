/* Runs a profiler's process from one stop to the next, answering its calls on the way. */
#ifndef SR_UNWINDERS_PROFILERS_SUPERVISOR_H
#define SR_UNWINDERS_PROFILERS_SUPERVISOR_H

#include "unwinders/profilers/checkpoint.h"
#include "unwinders/profilers/intercept.h"
#include "unwinders/profilers/launch.h"

enum sr_stop {
    /* The goals of a run. */
    SR_STOP_ATTACHED, /* it waits in the first access after its sign of having attached */
    SR_STOP_SLEEP,    /* it waits in a sleep */
    SR_STOP_LINE,     /* it has printed a whole line */
    SR_STOP_EXIT,
    /* It used too much CPU time between two accesses, or printed without end. */
    SR_STOP_SPIN,
};

/* Set the first two members, and zero the rest. */
struct sr_supervisor {
    const struct sr_template *template;
    struct sr_interceptor *interceptor;
    struct sr_launch launch;
    struct sr_checkpoint *checkpoint; /* or null */
    pid_t process;                    /* the launched one or a copy of it; 0 if none runs */
    int exit_watch;
    int status; /* from waitpid, after SR_STOP_EXIT */
    bool holding;
    struct sr_call held; /* the call in which it waits, which the next run answers */
    struct sr_text output, errors;
};

/* Ends anything that runs, and starts afresh. Fills in {pid}. */
bool sr_supervisor_launch(struct sr_supervisor *supervisor, const struct sr_words *command,
                          struct sr_error *error);

/* Runs until `goal`, an exit or a spin. Accesses go to sr_interceptor_answer with `host`. */
enum sr_stop sr_supervisor_run(struct sr_supervisor *supervisor, enum sr_stop goal,
                               struct sr_host *host, unsigned spin_seconds);

/* At SR_STOP_ATTACHED: takes a checkpoint if it can, and then no process runs. */
void sr_supervisor_freeze(struct sr_supervisor *supervisor);
/* Replaces any running copy of the checkpoint with a new one. False if there is no checkpoint. */
bool sr_supervisor_thaw(struct sr_supervisor *supervisor);

/* With `kill` false it only lets go, for a forked child that must leave its parent's alone. */
void sr_supervisor_end(struct sr_supervisor *supervisor, bool kill);

#endif
