/* What the threads of a running scenario share. */
#ifndef SR_SEARCH_SCENARIO_SCENARIO_RUN_H
#define SR_SEARCH_SCENARIO_SCENARIO_RUN_H

#include "engine/case/case.h"
#include "engine/runner/runner.h"
#include "engine/timeline/schedule.h"
#include "search/scenario/scenario.h"
#include "search/scenario/tally.h"
#include "search/scenario/target_thread.h"

enum { SR_TRANSCRIPT_CUES = 1 << 14 };

/* The schedule that the latest round of a free run amounts to, as far as it fits. */
struct sr_transcript {
    uint32_t count;
    struct sr_cue cues[SR_TRANSCRIPT_CUES];
};

struct sr_scenario_run {
    const struct sr_scenario *scenario;
    struct sr_subject subject; /* its path is the scenario's name, and its case is the script */
    uint64_t free_samples;     /* 0 for a stepped run */
    bool every_step_must_run;  /* unless it runs on another build than it was written for */

    /* In memory shared with the parent. */
    struct sr_tally *tally;
    struct sr_transcript *transcript;
    struct sr_outcome *pulse; /* its `accesses` and `in_unwinder` feed the worker's watchdog */

    /* Set up by sr_scenario_run_play, as the subject's timeline is. */
    struct sr_arena arena;
    struct sr_target_thread *target_thread;
};

#endif
