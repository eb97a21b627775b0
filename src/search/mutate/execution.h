/* One fuzzer input, run through the model and the runner. Its parts are reused by the next. */
#ifndef SR_SEARCH_MUTATE_EXECUTION_H
#define SR_SEARCH_MUTATE_EXECUTION_H

#include "cpython/model/model.h"
#include "engine/case/bytes.h"
#include "engine/runner/runner.h"
#include "search/mutate/settings.h"

enum {
    /* The shortest cases for known bugs have about ten steps. */
    SR_FUZZ_STEPS = 128,
    /* Enough for a stack past the core's depth limit, and a small part of a second. */
    SR_FUZZ_EVENTS = 400000,
};

struct sr_execution {
    struct sr_case test_case;
    struct sr_model *model;
    struct sr_timeline timeline;
    struct sr_schedule schedule;
    struct sr_runner *runner;
    struct sr_run_options options;
    struct sr_outcome *outcome; /* with its trace */
    const struct sr_layout *python;
    const struct sr_fuzz_target *target;
};

void sr_execution_init(struct sr_execution *execution, const struct sr_fuzz_target *target,
                       const struct sr_fuzz_settings *settings);
void sr_execution_release(struct sr_execution *execution);

/* False if the case passes the limits above. Such an input is refused, not cut short, so that it
 * means the same here as in a replay. */
bool sr_execution_run(struct sr_execution *execution, struct sr_slice input);

#endif
