/* What is kept between a profiler's system calls. */
#ifndef SR_UNWINDERS_PROFILERS_INTERCEPTOR_H
#define SR_UNWINDERS_PROFILERS_INTERCEPTOR_H

#include <limits.h>

#include "unwinders/profilers/call.h"
#include "unwinders/profilers/filter.h"
#include "unwinders/profilers/process_image.h"

/* What the running process has made of /proc/PID/task. */
struct sr_task_lists {
    unsigned opened;
    bool next_ends_target; /* to open it again would start a second sample, and one is wanted */
    bool target_gone;      /* so that has happened */
};

struct sr_interceptor {
    struct sr_process_image *target;
    pid_t stand_in;
    bool attaches_in_sample; /* so it sees the sample's maps before its first access too */
    /* Empty files that share their positions with the profiler's mem files, or -1. */
    int mem_files[SR_MEM_FILES];
    struct sr_task_lists task_lists;
    /* Room for one transfer. It is kept here because a read past the budget does not return. */
    struct iovec spans[2 * IOV_MAX];
    SR_ARRAY(char) bytes;
};

#endif
