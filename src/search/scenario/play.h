/* Runs a scenario in a child process, so that a crash is a finding like any other. */
#ifndef SR_SEARCH_SCENARIO_PLAY_H
#define SR_SEARCH_SCENARIO_PLAY_H

#include "run/subject/setup.h"
#include "search/scenario/scenario.h"
#include "search/scenario/tally.h"

struct sr_play_options {
    const struct sr_setup *setup;
    uint64_t free_samples; /* 0 for a stepped run */
    bool dumps_core;       /* if it crashes */
};

/* All zeros is ready for use. */
struct sr_scenario_result {
    struct sr_tally tally;
    struct sr_text log; /* what the child printed, such as a sanitizer's report */
    /* A case in setup->out with which the engine gives a free run's verdict again; or empty. */
    struct sr_text case_path;
};

/* Why the scenario cannot test this setup, or null if it can. */
const char *sr_scenario_misfit(const struct sr_scenario *scenario, const struct sr_setup *setup);

/* False if it could not run. A finding is in the tally. */
bool sr_scenario_play(const struct sr_named_scenario *named, const struct sr_play_options *options,
                      struct sr_scenario_result *result, struct sr_error *error);
void sr_scenario_result_release(struct sr_scenario_result *result);

#endif
