/* Starts a profiler under the filter, beside a stand-in for its target.
 *
 * The stand-in is an idle process that gives the profiler a real pid to point at. It also leads
 * the process group of everything that the profiler starts, and kills that group when the
 * launching process ends in any way. */
#ifndef SR_UNWINDERS_PROFILERS_LAUNCH_H
#define SR_UNWINDERS_PROFILERS_LAUNCH_H

#include <sys/types.h>

#include "unwinders/profilers/template.h"

/* The descriptors are ours, and do not block. One that is not open is -1. */
struct sr_launch {
    pid_t stand_in; /* 0 when nothing runs */
    pid_t profiler;
    int listener;              /* its intercepted system calls */
    int input, output, errors; /* its standard streams */
};

/* First this, which gives the pid for the command. */
bool sr_launch_stand_in(struct sr_launch *launch, struct sr_error *error);
/* Then this. The environment is added to ours. Fails with SR_EXIT_LACKING. */
bool sr_launch_profiler(struct sr_launch *launch, const struct sr_words *command,
                        const struct sr_words *environment, enum sr_pace pace,
                        struct sr_error *error);

/* Reaps what has ended in the group. Call it only when no exit status there is still wanted. */
void sr_launch_reap_orphans(const struct sr_launch *launch);
/* Kills and reaps the whole group. Accepts a launch that failed. */
void sr_launch_end(struct sr_launch *launch);
/* Closes our descriptors only, for a forked child that must leave its parent's launch alone. */
void sr_launch_forget(struct sr_launch *launch);

/* Makes this process the parent of its descendants' orphans, since a container's init may never
 * reap them. A forked child does not inherit that. */
void sr_adopt_orphans(void);

/* A descriptor that becomes readable when the process ends, or -1. */
int sr_watch_process(pid_t pid);

#endif
