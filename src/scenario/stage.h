/* What the threads of a running scenario share. */
#ifndef SR_SCENARIO_STAGE_H
#define SR_SCENARIO_STAGE_H

#include "case/case.h"
#include "engine/runner.h"
#include "scenario/mutator.h"
#include "scenario/scenario.h"
#include "scenario/tally.h"
#include "timeline/schedule.h"

enum { SR_TRANSCRIPT_CUES = 1 << 14 };

/* The schedule that the latest round of a free run amounts to, as far as it fits. */
struct sr_transcript {
    uint32_t count;
    struct sr_cue cues[SR_TRANSCRIPT_CUES];
};

struct sr_stage {
    const char *name;
    const struct sr_scenario *scenario;
    struct sr_terms terms;
    uint64_t free_samples; /* 0 for a stepped run */
    struct sr_case script;
    bool every_step_must_run; /* unless it runs on another build than it was written for */

    /* In memory shared with the parent. */
    struct sr_tally *tally;
    struct sr_transcript *transcript;
    struct sr_outcome *pulse; /* its `accesses` and `in_unwinder` feed the worker's watchdog */

    /* Set up by sr_stage_play. */
    struct sr_arena arena;
    struct sr_timeline timeline;
    struct sr_mutator *mutator;
};

/* Plays the script in this process, which is a worker's child, and fills the tally. */
void sr_stage_play(struct sr_stage *stage);

#endif
