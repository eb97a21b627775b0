#include "search/regress/regress_jobs.h"

#include <stdatomic.h>
#include <string.h>

#include "run/isolate/stop.h"
#include "run/isolate/worker.h"

enum { MOST_ACCEPTED = 16 }; /* a case with more is left for the parent */

enum progress { PENDING, CHECKED, LEFT };

/* A check, flattened. Pointers into what the parent had at the fork hold in both. */
struct shared_check {
    _Atomic enum progress progress;
    struct sr_check check; /* but for the items of its findings */
    uint64_t executions, verdicts[SR_VERDICT_COUNT];
    size_t entry_count;
    const struct sr_acceptance *entries[MOST_ACCEPTED];
    struct sr_check_finding findings[MOST_ACCEPTED];
};

struct shared_checks {
    atomic_size_t next;
    struct shared_check items[];
};

struct corpus_run {
    struct sr_regression *regression;
    const struct sr_corpus *corpus;
    const struct sr_setup *setup;
    const struct sr_regress_options *options;
    struct shared_checks *shared;
    size_t taken; /* by the parent */
    bool broken;  /* a job failed, so the parent does the rest */
};

static enum progress check_ahead(const struct corpus_run *run, size_t index) {
    struct shared_check *shared = &run->shared->items[index];
    struct sr_regression own = {.ahead = true};
    const struct sr_check *check =
        sr_regress_check(&own, &run->corpus->files.items[index], run->setup, run->options->effort);
    bool fits = check->end != SR_CHECK_FAILED &&
                SR_MAX(check->findings.count, own.findings.accepted.count) <= MOST_ACCEPTED;
    if (fits) {
        shared->check = *check;
        shared->executions = own.findings.executions;
        memcpy(shared->verdicts, own.findings.verdicts, sizeof shared->verdicts);
        shared->entry_count = own.findings.accepted.count;
        for (size_t i = 0; i < shared->entry_count; i++)
            shared->entries[i] = own.findings.accepted.items[i];
        for (size_t i = 0; i < check->findings.count; i++)
            shared->findings[i] = check->findings.items[i];
    }
    sr_regression_release(&own);
    return fits ? CHECKED : LEFT;
}

static void check_all_ahead(void *context) {
    const struct corpus_run *run = context;
    for (size_t i; (i = run->shared->next++) < run->corpus->files.count;)
        run->shared->items[i].progress = check_ahead(run, i);
}

static struct sr_check *adopt_check(const struct corpus_run *run,
                                    const struct shared_check *shared) {
    struct sr_accepted *accepted = run->setup->accepted;
    struct sr_findings *findings = &run->regression->findings;
    struct sr_check *check = SR_PUSH(run->regression->checks);
    *check = shared->check;
    memset(&check->findings, 0, sizeof check->findings);
    for (size_t i = 0; i < shared->check.findings.count; i++)
        *SR_PUSH(check->findings) = shared->findings[i];
    sr_findings_count(findings, shared->executions, shared->verdicts);
    for (size_t i = 0; i < shared->entry_count; i++) {
        accepted->entries.items[shared->entries[i] - accepted->entries.items].used = true;
        sr_findings_list_accepted(findings, shared->entries[i]);
    }
    return check;
}

/* Goes as far as the jobs have come, or else to the end. */
static void take_checks(struct corpus_run *run, bool jobs_run) {
    for (; run->taken < run->corpus->files.count && !sr_interrupted(); run->taken++) {
        const struct shared_check *shared = &run->shared->items[run->taken];
        if (jobs_run && shared->progress == PENDING)
            return;
        run->options->on_check(run->options->context,
                               shared->progress == CHECKED
                                   ? adopt_check(run, shared)
                                   : sr_regress_check(run->regression,
                                                      &run->corpus->files.items[run->taken],
                                                      run->setup, run->options->effort));
    }
    run->shared->next = run->corpus->files.count;
}

static void take_ready_checks(void *run) {
    take_checks(run, true);
}

static bool has_cases_left(void *context, size_t index) {
    const struct corpus_run *run = context;
    (void)index;
    return !run->broken && run->shared->next < run->corpus->files.count;
}

static void note_job_end(void *context, size_t index, const struct sr_job_result *result) {
    (void)index;
    ((struct corpus_run *)context)->broken |= result->end != SR_JOB_DONE;
}

void sr_regress_corpus(struct sr_regression *regression, const struct sr_corpus *corpus,
                       const struct sr_setup *setup, const struct sr_regress_options *options) {
    size_t size = sizeof(struct shared_checks) + corpus->files.count * sizeof(struct shared_check);
    struct corpus_run run = {regression, corpus, setup, options, .shared = sr_shared_new(size)};
    struct sr_worker *workers[SR_MAX_JOBS];
    size_t count = options->jobs > 1 ? options->jobs : 0;
    for (size_t i = 0; i < count; i++) {
        workers[i] = sr_worker_new(check_all_ahead, &run);
        sr_worker_watch(workers[i], false);
    }
    sr_pool_run(workers, count,
                &(struct sr_pool_owner){&run, has_cases_left, note_job_end, take_ready_checks});
    for (size_t i = 0; i < count; i++)
        sr_worker_free(workers[i]);
    take_checks(&run, false);
    sr_shared_free(run.shared, size);
}
