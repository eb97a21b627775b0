/* Answers a profiler's system calls as if the stand-in were the recorded process. */
#ifndef SR_UNWINDERS_PROFILERS_INTERCEPT_H
#define SR_UNWINDERS_PROFILERS_INTERCEPT_H

#include <limits.h>

#include "unwinders/profilers/call.h"
#include "unwinders/profilers/filter.h"
#include "unwinders/profilers/process_image.h"

struct sr_interceptor {
    struct sr_process_image *target;
    pid_t stand_in;
    int maps; /* a file that holds the target's maps */
    /* Empty files that share their positions with the profiler's mem files, or -1. */
    int mem_files[SR_MEM_FILES];
    bool listed_tasks; /* the profiler has opened /proc/PID/task */
    /* Room for one transfer. It is kept here because a read past the budget does not return. */
    struct iovec spans[2 * IOV_MAX];
    SR_ARRAY(char) bytes;
};

/* The target must outlive it. Null on failure. Set `stand_in` before the first call. */
struct sr_interceptor *sr_interceptor_new(struct sr_process_image *target, struct sr_error *error);
void sr_interceptor_free(struct sr_interceptor *interceptor);

enum sr_call_kind {
    SR_CALL_ACCESS, /* a read or a write of the target's memory */
    SR_CALL_SLEEP,
    SR_CALL_OTHER,
};

enum sr_call_kind sr_interceptor_classify(const struct sr_interceptor *interceptor,
                                          const struct sr_call *call);
/* An access goes to sr_process_image_read or _write with this host. A sleep ends at once. */
void sr_interceptor_answer(struct sr_interceptor *interceptor, const struct sr_call *call,
                           struct sr_host *host);

/* The parts of sr_interceptor_answer. */
void sr_intercept_access(struct sr_interceptor *interceptor, const struct sr_call *call,
                         struct sr_host *host);
void sr_intercept_open(struct sr_interceptor *interceptor, const struct sr_call *call);
void sr_intercept_readlink(struct sr_interceptor *interceptor, const struct sr_call *call);
/* Our twin of the mem file that a read or a write names, or -1 if it names another file. */
int sr_intercept_mem_file(const struct sr_interceptor *interceptor, const struct sr_call *call);

#endif
