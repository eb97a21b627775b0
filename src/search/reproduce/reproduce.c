#include "search/reproduce/reproduce.h"

#include "run/isolate/stop.h"
#include "run/load/load.h"
#include "run/subject/work.h"
#include "search/explore/nearby.h"
#include "search/fuzz/mutation_loop.h"

enum {
    NEARBY_WORK = 600, /* around each written case: its cues on every read, and a little more */
    /* Lines move between releases and kinds between sanitizers, so a closer match may not exist. */
    WORK_AFTER_LOOSE_MATCH = 50000,
    /* Counted and not timed: a child inherits its parent's heap, which each job changes, and what a
     * stray access hits depends on that heap. */
    MUTATION_JOB_WORK = 400,
};

struct crash_search {
    const struct sr_reproduce_options *options;
    struct sr_setup setup;
    struct sr_reproduction *result;
    struct sr_mutation_loop loop;
    struct sr_subject subject;
    uint64_t work_at_match;
    bool broken;
    struct sr_error *error;
};

static uint64_t count_work(const struct sr_findings *findings) {
    return findings->executions + findings->verdicts[SR_CRASH] * SR_CRASH_WORK;
}

static bool is_over(const struct crash_search *search) {
    const struct sr_reproduction *result = search->result;
    uint64_t limit = search->options->executions;
    if (result->likeness != SR_UNLIKE &&
        count_work(&result->findings) - search->work_at_match >=
            WORK_AFTER_LOOSE_MATCH / (search->setup.is_profiler ? SR_PROFILER_WORK : 1))
        return true;
    return search->broken || result->likeness == SR_SAME_LINES ||
           (limit != 0 && result->findings.executions >= limit) ||
           sr_should_stop(search->options->deadline);
}

static void pass_over(struct sr_reproduction *result, const struct sr_identity *identity) {
    for (size_t i = 0; i < result->passed_over.count; i++)
        if (sr_identity_equal(&result->passed_over.items[i], identity))
            return;
    *SR_PUSH(result->passed_over) = *identity;
}

static bool is_closer(struct crash_search *search, const struct sr_crash *crash) {
    if (crash == NULL)
        return false;
    enum sr_likeness likeness = sr_crash_compare(search->options->reported, crash);
    struct sr_identity identity = sr_identity_of_crash(crash);
    if (likeness == SR_UNLIKE)
        pass_over(search->result, &identity);
    return likeness > search->result->likeness;
}

/* A looser match stays on disk, unlisted. */
static void adopt(struct crash_search *search, const struct sr_hit *hit) {
    struct sr_reproduction *result = search->result;
    result->likeness = sr_crash_compare(search->options->reported, hit->crash);
    search->work_at_match = count_work(&result->findings);
    sr_findings_forget(&result->findings);
    search->setup.same_lines_as = hit->crash;
    search->broken |= !sr_findings_add(&result->findings, &search->subject, hit, search->error);
    search->setup.same_lines_as = NULL;
}

static bool consider(void *context, const struct sr_hit *hit) {
    struct crash_search *search = context;
    if (is_closer(search, hit->crash))
        adopt(search, hit);
    return !is_over(search);
}

static void try_subject(struct crash_search *search, uint64_t nearby_work) {
    struct sr_trial trial;
    struct sr_nearby nearby = {
        .subject = &search->subject,
        .sandbox = sr_sandbox_new(&search->subject, SR_RUN_TRACED | SR_RUN_KEEP_GOING),
        .work = nearby_work / (search->setup.is_profiler ? SR_PROFILER_WORK : 1),
        .deadline = search->options->deadline,
        .context = search,
        .on_finding = consider,
    };
    search->broken |= !sr_sandbox_run(nearby.sandbox, NULL, &trial, search->error);
    struct sr_hit death = sr_hit_of_death(&trial.death, trial.crash, trial.outcome);
    sr_findings_count(&search->result->findings, 1, trial.verdicts);
    if (consider(search, &death) && nearby_work > 0)
        search->broken |= !sr_explore_nearby(&nearby, &trial, search->error);
    sr_findings_count(&search->result->findings, nearby.executions, nearby.verdicts);
    sr_sandbox_free(nearby.sandbox);
}

static bool load_known(struct crash_search *search, size_t index) {
    const char *path = search->options->known->files.items[index].path;
    struct sr_error cause;
    return sr_subject_load(&search->subject, path, &cause);
}

/* Written cases first, as they are few and each is aimed at a bug. */
static void try_known_cases(struct crash_search *search) {
    const struct sr_corpus *known = search->options->known;
    for (int written = 1; written >= 0; written--) {
        for (size_t i = 0; i < known->files.count && !is_over(search); i++) {
            if (sr_is_case_name(known->files.items[i].name) != written || !load_known(search, i))
                continue;
            sr_mutation_loop_add(&search->loop, &search->subject.test_case,
                                 &sr_targets[SR_TARGET_ANY]);
            try_subject(search, 0);
        }
    }
}

static void explore_known_cases(struct crash_search *search) {
    const struct sr_corpus *known = search->options->known;
    for (size_t i = 0; i < known->files.count && !is_over(search); i++)
        if (sr_is_case_name(known->files.items[i].name) && load_known(search, i))
            try_subject(search, NEARBY_WORK);
}

static void run_mutation_job(void *loop) {
    sr_mutation_loop_run(loop, MUTATION_JOB_WORK);
}

static void mutate_cases(struct crash_search *search) {
    struct sr_fuzz_tally *tally = search->loop.settings.tally;
    while (!is_over(search)) {
        struct sr_job_result result;
        *tally = (struct sr_fuzz_tally){.limit = UINT64_MAX};
        sr_worker_do_job(search->loop.worker, &result);
        if (result.end == SR_JOB_BROKE) {
            *search->error = result.error;
            search->broken = true;
            return;
        }
        if (result.end != SR_JOB_DONE)
            tally->verdicts[result.identity.verdict]++;
        sr_findings_count(&search->result->findings, tally->executions, tally->verdicts);
        struct sr_slice input = sr_mutation_loop_end_job(&search->loop, &result);
        if (result.crash != NULL &&
            sr_crash_compare(search->options->reported, result.crash) != SR_UNLIKE)
            sr_mutation_loop_favour_latest(&search->loop);
        if (!is_closer(search, result.crash))
            continue;
        sr_subject_release(&search->subject);
        sr_subject_set_input(&search->subject, input, NULL);
        if (search->subject.making == SR_MADE)
            try_subject(search, 0); /* in a fresh process, as a replay will be */
    }
}

bool sr_reproduce(const struct sr_reproduce_options *options, const struct sr_setup *setup,
                  struct sr_reproduction *reproduction, struct sr_error *error) {
    struct crash_search search = {options, *setup, reproduction, .error = error};
    struct sr_fuzz_tally *tally = sr_shared_new(sizeof *tally);
    search.subject.setup = &search.setup;
    search.loop.settings =
        (struct sr_fuzz_settings){&search.setup, .tally = tally, .crashes_only = true};
    sr_mutation_loop_init(&search.loop, sr_worker_new(run_mutation_job, &search.loop),
                          options->seed);
    double start = sr_now();
    try_known_cases(&search);
    explore_known_cases(&search);
    mutate_cases(&search);
    reproduction->findings.seconds = sr_now() - start;
    sr_worker_free(search.loop.worker);
    sr_mutation_loop_release(&search.loop);
    sr_shared_free(tally, sizeof *tally);
    sr_subject_release(&search.subject);
    return !search.broken;
}

void sr_reproduction_release(struct sr_reproduction *reproduction) {
    sr_findings_release(&reproduction->findings);
    SR_RELEASE(reproduction->passed_over);
}
