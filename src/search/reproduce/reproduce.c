#include "search/reproduce/reproduce.h"

#include "run/isolate/stop.h"
#include "run/load/load.h"
#include "run/subject/work.h"
#include "search/explore/nearby.h"
#include "search/fuzz/mutation_loop.h"
#include "search/reproduce/stack_case.h"

enum {
    NEARBY_WORK = 600, /* around each written case: its cues on every read, and a little more */
    CORE_NEARBY_WORK = 3000,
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
    enum sr_finding_class needs; /* of the best case */
    double began;
    bool broken;
    struct sr_error *error;
};

static uint64_t count_work(const struct sr_findings *findings) {
    return findings->executions + findings->verdicts[SR_CRASH] * SR_CRASH_WORK;
}

static double read_clock(const struct crash_search *search) {
    return search->setup.is_profiler ? sr_now() : sr_cpu_seconds_with(search->loop.worker);
}

/* A report with no lines cannot choose among cases in its frames, and outside a sanitizer its kind
 * is luck. */
static bool is_best_possible(const struct crash_search *search) {
    enum sr_likeness likeness = search->result->likeness;
    return search->needs == SR_REACHABLE &&
           (likeness == SR_SAME_LINES ||
            (likeness != SR_UNLIKE && search->options->reported->frames[0].line == 0));
}

static bool is_over(const struct crash_search *search) {
    const struct sr_reproduction *result = search->result;
    uint64_t limit = search->options->executions;
    if (result->likeness != SR_UNLIKE &&
        count_work(&result->findings) - search->work_at_match >=
            WORK_AFTER_LOOSE_MATCH / (search->setup.is_profiler ? SR_PROFILER_WORK : 1))
        return true;
    return search->broken || is_best_possible(search) ||
           (limit != 0 && result->findings.executions >= limit) || sr_interrupted() ||
           read_clock(search) - search->began >= search->options->seconds;
}

static void pass_over(struct sr_reproduction *result, const struct sr_identity *identity) {
    for (size_t i = 0; i < result->passed_over.count; i++)
        if (sr_identity_equal(&result->passed_over.items[i], identity))
            return;
    *SR_PUSH(result->passed_over) = *identity;
}

static enum sr_likeness liken(const struct crash_search *search, const struct sr_hit *hit) {
    if (search->setup.wanted_error != NULL)
        return hit->identity.verdict == SR_DECLINED ? SR_SAME_LINES : SR_UNLIKE;
    return hit->crash != NULL ? sr_crash_compare(search->options->reported, hit->crash) : SR_UNLIKE;
}

/* What CPython can do beats a poke. But if the report has lines, they say which bug it is. */
static bool is_better(struct crash_search *search, const struct sr_hit *hit) {
    const struct sr_crash *reported = search->options->reported;
    enum sr_likeness likeness = liken(search, hit), best = search->result->likeness;
    if (likeness == SR_UNLIKE && hit->crash != NULL)
        pass_over(search->result, &hit->identity);
    if (likeness == SR_UNLIKE || best == SR_UNLIKE || hit->needs == search->needs ||
        (likeness != best && (reported->frames[0].line != 0 || reported->frame_count == 0)))
        return likeness > best;
    return hit->needs < search->needs;
}

/* A looser match stays on disk, unlisted. */
static void adopt(struct crash_search *search, const struct sr_hit *hit) {
    struct sr_reproduction *result = search->result;
    result->likeness = liken(search, hit);
    search->work_at_match = count_work(&result->findings);
    sr_findings_forget(&result->findings);
    search->setup.same_lines_as = hit->crash;
    search->broken |= !sr_findings_add(&result->findings, &search->subject, hit, search->error);
    search->setup.same_lines_as = NULL;
    search->needs = result->findings.found.items[0].needs;
}

static bool consider(void *context, const struct sr_hit *hit) {
    struct crash_search *search = context;
    if (is_better(search, hit))
        adopt(search, hit);
    return !is_over(search);
}

static void try_subject(struct crash_search *search, uint64_t nearby_work) {
    struct sr_trial trial;
    struct sr_nearby nearby = {
        .subject = &search->subject,
        .sandbox = sr_sandbox_new(&search->subject, SR_RUN_TRACED | SR_RUN_KEEP_GOING),
        .work = nearby_work / (search->setup.is_profiler ? SR_PROFILER_WORK : 1),
        .context = search,
        .on_finding = consider,
    };
    search->broken |= !sr_sandbox_run(nearby.sandbox, NULL, &trial, search->error);
    sr_findings_count(&search->result->findings, 1, trial.verdicts);
    for (size_t i = 0; i < sr_trial_count(&trial); i++) {
        struct sr_hit hit = sr_trial_hit(&trial, i);
        consider(search, &hit);
    }
    if (!is_over(search) && nearby_work > 0)
        search->broken |= !sr_explore_nearby(&nearby, &trial, search->error);
    sr_findings_count(&search->result->findings, nearby.executions, nearby.verdicts);
    sr_sandbox_free(nearby.sandbox);
}

static bool load_known(struct crash_search *search, size_t index, bool first_time) {
    const struct sr_reproduce_options *options = search->options;
    const char *path = options->known->files.items[index].path;
    struct sr_error cause;
    bool loaded = sr_subject_load(&search->subject, path, &cause);
    if (!loaded && first_time && !search->subject.unsupported)
        options->on_bad_file(options->context, path, &cause);
    return loaded;
}

/* The core as it stands, and then a program that is like it and moves. A core with no CPython in it
 * still has its native stack. */
static void try_core(struct crash_search *search) {
    struct sr_case like = {0};
    struct sr_error ignored;
    if (!sr_subject_load(&search->subject, search->options->core, &ignored))
        return;
    try_subject(search, NEARBY_WORK);
    sr_case_of_stacks(&search->subject.timeline, &like);
    sr_subject_release(&search->subject);
    if (like.layout != NULL && !is_over(search)) {
        sr_subject_set_case(&search->subject, &like);
        search->result->core_steps = search->subject.test_case.steps.count;
        sr_mutation_loop_add(&search->loop, &search->subject.test_case, &sr_targets[SR_TARGET_ANY]);
        sr_mutation_loop_favour_added(&search->loop);
        if (search->subject.making == SR_MADE)
            try_subject(search, CORE_NEARBY_WORK);
    }
    sr_case_release(&like);
}

/* Written cases first, as they are few and each is aimed at a bug. */
static void try_known_cases(struct crash_search *search) {
    const struct sr_corpus *known = search->options->known;
    /* A profiler would take minutes over the fuzzers' inputs. */
    for (int written = 1; written >= search->setup.is_profiler; written--) {
        for (size_t i = 0; i < known->files.count && !is_over(search); i++) {
            if (sr_is_case_name(known->files.items[i].name) != written ||
                !load_known(search, i, true))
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
        if (sr_is_case_name(known->files.items[i].name) && load_known(search, i, false))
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
        struct sr_identity wanted = sr_identity_of(tally->breach, NULL);
        struct sr_hit hit = sr_hit_of_death(result.crash != NULL ? &result.identity : &wanted,
                                            result.crash, sr_worker_outcome(search->loop.worker));
        if (liken(search, &hit) != SR_UNLIKE)
            sr_mutation_loop_favour_latest(&search->loop);
        if (!is_better(search, &hit))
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
    search.began = read_clock(&search);
    if (options->core != NULL)
        try_core(&search);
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
