/* A bounded search counts its work in runs of a small case, so that it ends at the same place on
 * any machine and under any load. */
#ifndef SR_RUN_SUBJECT_WORK_H
#define SR_RUN_SUBJECT_WORK_H

#include "engine/runner/runner.h"

enum {
    SR_ACCESSES_PER_WORK = 200,
    SR_EVENTS_PER_WORK = 2000, /* for the model to make */
    SR_CRASH_WORK = 40,        /* a fork and a report */
    SR_PROFILER_WORK = 40,     /* a run of a released profiler, at the least */
    SR_SPIN_WORK = 4000,       /* the watchdog's patience */
};

static inline uint64_t sr_work_of_run(const struct sr_outcome *outcome) {
    return 1 + outcome->accesses / SR_ACCESSES_PER_WORK;
}

/* By the accesses in its trace. */
static inline uint64_t sr_bytes_copied(const struct sr_outcome *outcome) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < outcome->trace_count; i++)
        bytes += outcome->trace[i].copied;
    return bytes;
}

/* To make it again. */
static inline uint64_t sr_work_of_timeline(const struct sr_timeline *timeline) {
    return timeline->step_starts.count == 0 ? 0 : sr_timeline_end(timeline) / SR_EVENTS_PER_WORK;
}

#endif
