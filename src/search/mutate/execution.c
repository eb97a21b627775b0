#include "search/mutate/execution.h"

#include "engine/case/cues.h"
#include "engine/runner/input.h"

void sr_execution_init(struct sr_execution *execution, const struct sr_fuzz_target *target,
                       const struct sr_fuzz_settings *settings) {
    struct sr_model_options model = {.symbols = settings->adapter->symbols,
                                     .max_events = SR_FUZZ_EVENTS};
    *execution = (struct sr_execution){
        .model = sr_model_new(&model),
        .runner = sr_runner_new(),
        .options = {.adapter = settings->adapter, .strict = settings->strict, .trace = true},
        .outcome = sr_outcome_new(),
        .python = settings->python,
        .target = target,
    };
}

void sr_execution_release(struct sr_execution *execution) {
    sr_case_release(&execution->test_case);
    sr_model_free(execution->model);
    sr_timeline_release(&execution->timeline);
    SR_RELEASE(execution->schedule.cues);
    sr_runner_free(execution->runner);
    sr_outcome_free(execution->outcome);
}

bool sr_execution_run(struct sr_execution *execution, struct sr_slice input) {
    struct sr_case *test_case = &execution->test_case;
    sr_input_decode(test_case, input, execution->target, execution->options.adapter,
                    execution->python);
    if (test_case->steps.count > SR_FUZZ_STEPS)
        return false;
    sr_model_run(execution->model, test_case, &execution->timeline);
    /* The model counts long stores against its limit too, though by less than this. */
    if (execution->timeline.events.count + execution->timeline.bytes.length / 16 >= SR_FUZZ_EVENTS)
        return false;
    sr_schedule_from_case(&execution->schedule, test_case, &execution->timeline);
    sr_runner_run(execution->runner, &execution->timeline, &execution->schedule,
                  &execution->options, execution->outcome);
    return true;
}
