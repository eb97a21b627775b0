#include "base/array.h"
#include "search/scenario/scenario.h"

#define SR_LIST_SCENARIO(name, symbol) extern const struct sr_scenario symbol;
#include "scenarios.inc"
#undef SR_LIST_SCENARIO

const struct sr_named_scenario sr_scenarios[] = {
#define SR_LIST_SCENARIO(name, symbol) {name, &(symbol)},
#include "scenarios.inc"
#undef SR_LIST_SCENARIO
};

const size_t sr_scenario_count = SR_COUNT_OF(sr_scenarios);
