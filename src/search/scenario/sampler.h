/* Runs an unwinder against the target thread's memory through process_vm_readv, and has each sample
 * judged. Each sampling thread has its own. */
#ifndef SR_SEARCH_SCENARIO_SAMPLER_H
#define SR_SEARCH_SCENARIO_SAMPLER_H

#include <sys/types.h>

#include "search/scenario/scenario_run.h"

/* The members that a scenario may touch. */
struct sr_sampler {
    struct sr_scenario_run *run;
    pid_t pid;                /* whose memory it reads */
    void *state;              /* the unwinder's, from the last reset */
    atomic_bool reset_wanted; /* any thread may set it; honoured before the next sample */
};

/* All zeros samples the target as it is. */
struct sr_sample_options {
    const struct sr_schedule *schedule; /* optional: follow the cues of the sample at `position` */
    size_t position;
    uint32_t stall_before; /* optional: sleep for `stall_seconds` before this access, from 1 */
    double stall_seconds;
    bool interrupt;                   /* start the scenario's `meanwhile` during this sample */
    struct sr_transcript *transcript; /* optional: add the cues that this sample amounts to */
};

/* Only the first sampler of a run may write to the target, since the anchor has one owner. */
struct sr_sampler *sr_sampler_new(struct sr_scenario_run *run);
/* Releases the state of its last reset too. */
void sr_sampler_free(struct sr_sampler *sampler);

/* Releases the state of the last reset, if any, and makes a new one. */
void sr_sampler_reset(struct sr_sampler *sampler);
/* Takes one sample, adds it to the tally and returns its count of accesses. `options` may be
 * null. */
uint32_t sr_sampler_take(struct sr_sampler *sampler, const struct sr_sample_options *options);

#endif
