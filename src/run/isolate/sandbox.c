#include "run/isolate/sandbox.h"

#include <string.h>

#include "run/isolate/worker.h"
#include "run/subject/work.h"

/* The case that the child is to run next. */
struct request {
    bool has_layout, real, known_to_hang;
    bool recorded, unmade; /* the child's answer */
    struct sr_error trouble;
    struct sr_layout layout;
    uint32_t only_sample;
    struct sr_patch patch;
    size_t step_count;
    struct sr_step steps[SR_MAX_STEPS];
};

struct sr_sandbox {
    struct sr_subject *subject; /* the child changes its own copy */
    uint64_t recording;         /* the revision of the recording that the child has, or 0 */
    struct sr_run_options options;
    struct sr_worker *worker;
    struct request *request;
};

static void run_request(void *context) {
    struct sr_sandbox *sandbox = context;
    struct request *request = sandbox->request;
    struct sr_subject *subject = sandbox->subject;
    struct sr_case variant = {request->has_layout ? &request->layout : NULL,
                              {request->steps, request->step_count, request->step_count},
                              request->real};
    uint64_t recordings = subject->real.recordings;
    sr_subject_set_case(subject, &variant);
    request->recorded = subject->real.recordings != recordings;
    request->unmade = !sr_subject_check_made(subject, &request->trouble);
    if (request->only_sample != 0)
        sr_crash_record_ignore_log_path();
    sandbox->options.known_to_hang = request->known_to_hang;
    sandbox->options.only_sample = request->only_sample;
    sandbox->options.patch = request->patch.size > 0 ? &request->patch : NULL;
    if (!request->unmade)
        sr_worker_run(sandbox->worker, &subject->timeline, &subject->schedule, &sandbox->options);
}

struct sr_sandbox *sr_sandbox_new(struct sr_subject *subject, unsigned manner) {
    struct sr_sandbox *sandbox = sr_alloc(sizeof *sandbox);
    sandbox->subject = subject;
    sandbox->options = sr_subject_run_options(subject);
    sandbox->options.trace = manner & SR_RUN_TRACED;
    sandbox->options.digest = manner & SR_RUN_DIGESTED;
    sandbox->options.keep_going = manner & SR_RUN_KEEP_GOING;
    sandbox->options.spares_injected &= !(manner & SR_RUN_AS_STORED);
    sandbox->options.errors = manner & SR_RUN_COUNTED ? subject->setup->errors : NULL;
    sandbox->worker = sr_worker_new(run_request, sandbox);
    sandbox->request = sr_shared_new(sizeof *sandbox->request);
    return sandbox;
}

void sr_sandbox_free(struct sr_sandbox *sandbox) {
    if (sandbox == NULL)
        return;
    sr_worker_free(sandbox->worker);
    sr_shared_free(sandbox->request, sizeof *sandbox->request);
    free(sandbox);
}

void sr_sandbox_experiment(struct sr_sandbox *sandbox, uint32_t only_sample,
                           const struct sr_patch *patch) {
    sandbox->request->only_sample = only_sample;
    sandbox->request->patch.size = 0;
    if (patch != NULL)
        sandbox->request->patch = *patch;
}

void sr_sandbox_expect_hang(struct sr_sandbox *sandbox, bool expected) {
    sandbox->request->known_to_hang = expected;
}

void sr_sandbox_expect_spin(struct sr_sandbox *sandbox, bool expected) {
    sr_worker_expect_spin(sandbox->worker, expected);
}

void sr_sandbox_watch_calls(struct sr_sandbox *sandbox, struct sr_call_stacks *stacks) {
    sr_call_stacks_watch(stacks, sr_worker_outcome(sandbox->worker), &sandbox->options);
}

void sr_sandbox_renew(struct sr_sandbox *sandbox) {
    sr_worker_retire(sandbox->worker);
}

static void post_request(struct sr_sandbox *sandbox, const struct sr_case *test_case) {
    struct request *request = sandbox->request;
    uint64_t recording = test_case->layout == NULL ? sandbox->subject->timeline.revision : 0;
    if (recording != sandbox->recording) /* only a fork can hand one over */
        sr_worker_retire(sandbox->worker);
    sandbox->recording = recording;
    request->real = test_case->real;
    request->recorded = request->unmade = false;
    request->has_layout = test_case->layout != NULL;
    if (request->has_layout)
        request->layout = *test_case->layout;
    request->step_count = SR_MIN(test_case->steps.count, SR_MAX_STEPS);
    if (request->step_count > 0)
        memcpy(request->steps, test_case->steps.items,
               request->step_count * sizeof(struct sr_step));
}

bool sr_sandbox_run(struct sr_sandbox *sandbox, const struct sr_case *variant,
                    struct sr_trial *trial, struct sr_error *error) {
    struct sr_job_result result;
    post_request(sandbox, variant != NULL ? variant : &sandbox->subject->test_case);
    sr_worker_do_job(sandbox->worker, &result);
    const struct sr_outcome *outcome = sr_worker_outcome(sandbox->worker);
    *trial = (struct sr_trial){.outcome = outcome,
                               .log = result.log,
                               .unmade = sandbox->request->unmade,
                               .recorded = sandbox->request->recorded};
    if (result.end == SR_JOB_BROKE) {
        *error = result.error;
        return false;
    }
    if (sandbox->request->unmade && variant == NULL)
        *error = sandbox->request->trouble;
    if (sandbox->request->unmade)
        return variant != NULL;
    memcpy(trial->verdicts, outcome->verdicts, sizeof trial->verdicts);
    trial->died = result.end != SR_JOB_DONE;
    trial->found = trial->died || outcome->finding_count > 0;
    if (trial->died) {
        trial->death = result.identity;
        trial->work = result.crash != NULL ? SR_CRASH_WORK : SR_SPIN_WORK;
        trial->crash = result.crash;
        trial->verdicts[result.identity.verdict]++;
    }
    trial->work += sr_work_of_run(outcome);
    if (trial->found)
        trial->identity = sr_trial_hit(trial, 0).identity;
    if (sr_outcome_needs_new_process(outcome))
        sr_worker_retire(sandbox->worker);
    return true;
}

size_t sr_trial_count(const struct sr_trial *trial) {
    return trial->found ? trial->outcome->finding_count + trial->died : 0;
}

struct sr_hit sr_trial_hit(const struct sr_trial *trial, size_t index) {
    if (index == trial->outcome->finding_count)
        return sr_hit_of_death(&trial->death, trial->crash, trial->outcome);
    return sr_hit_of_finding(&trial->outcome->findings[index]);
}
