/* Runs a scenario's threads through its script: once in step, or freely again and again. */
#ifndef SR_SEARCH_SCENARIO_ROUNDS_H
#define SR_SEARCH_SCENARIO_ROUNDS_H

#include "search/scenario/scenario_run.h"

/* Plays the script in this process, which is a worker's child, and fills the tally. */
void sr_scenario_run_play(struct sr_scenario_run *run);

#endif
