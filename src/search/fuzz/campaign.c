#include "search/fuzz/campaign.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "engine/case/cues.h"
#include "run/isolate/stop.h"
#include "search/fuzz/corpus_folders.h"
#include "search/fuzz/fuzzer_triage.h"
#include "search/fuzz/known_findings.h"

static const double PROGRESS_SECONDS = 5;

/* libFuzzer ends at each crash, and runs its whole corpus to start again. The mutation loop only
 * forks. So it takes over a job that known crashes have so often ended so soon. */
enum { MOST_EARLY_CRASHES = 3, EARLY_MUTATIONS = 5000 };

#define OWN_SCHEDULE "own" /* in the temporary folder: a subject's, as a seed */

struct job {
    struct sr_fuzzer fuzzer;
    uint64_t granted;
    bool running;
    struct sr_known_findings known; /* of its order */
    unsigned early_crashes;         /* that were no news */
};

struct campaign_state {
    const struct sr_campaign *campaign;
    struct sr_campaign_result *result;
    struct sr_corpus_folders folders;
    struct sr_fixed_timeline fixed;
    int timeline_file;
    struct sr_text program;
    struct sr_words seeds;
    uint64_t slices;
    struct job *jobs;
    uint64_t granted; /* executions done, and those that running jobs may yet do */
    double started, deadline, shown;
    bool stopping, failed;
    struct sr_error *error; /* the first failure */
};

static void stop_jobs(struct campaign_state *state) {
    state->stopping = true;
    for (size_t i = 0; i < state->campaign->jobs; i++)
        sr_fuzzer_stop(&state->jobs[i].fuzzer);
}

static void fail(struct campaign_state *state, const struct sr_error *error) {
    if (!state->failed)
        *state->error = *error;
    state->failed = true;
    stop_jobs(state);
}

static uint64_t size_slice(const struct campaign_state *state) {
    const struct sr_campaign *campaign = state->campaign;
    if (campaign->executions == 0)
        return UINT64_MAX;
    return SR_MIN(campaign->executions - state->granted,
                  1 + (campaign->executions - 1) / campaign->jobs);
}

static size_t count_known(const struct sr_findings *findings) {
    return findings->variants.count + findings->accepted.count;
}

const char *sr_campaign_target_name(const struct sr_campaign *campaign, enum sr_target_id target) {
    return campaign->subject != NULL ? "schedules" : sr_targets[target].name;
}

static bool order_slice(struct campaign_state *state, struct job *job, struct sr_error *error) {
    const struct sr_campaign *campaign = state->campaign;
    const struct sr_findings *findings = &state->result->findings;
    sr_known_findings_list(&job->known, findings, campaign->subject);
    struct sr_fuzzer_order order = {
        .settings = {campaign->setup, campaign->target,
                     .fixed = campaign->subject != NULL ? &state->fixed : NULL},
        .accepted = sr_text_slice(&job->known.text),
        .program = job->early_crashes < MOST_EARLY_CRASHES ? state->program.bytes : NULL,
        .corpus = state->folders.written.bytes,
        .seeds = &state->seeds,
        .shares_corpus = campaign->jobs > 1,
        .seed = sr_mix(sr_mix(campaign->seed) + state->slices++),
        .executions = size_slice(state),
        .bugs = campaign->bugs,
        .python = campaign->python,
        .timeline_file = state->timeline_file,
    };
    bool prepared = sr_fuzzer_prepare(&job->fuzzer, &order, error);
    sr_known_findings_plan(&job->known, findings, job->fuzzer.tally);
    if (order.program != NULL && (campaign->keep_going || count_known(findings) > 0))
        job->fuzzer.tally->holding_mutations = EARLY_MUTATIONS;
    return prepared;
}

static bool start_job(void *context, size_t index) {
    struct campaign_state *state = context;
    struct job *job = &state->jobs[index];
    uint64_t executions = state->campaign->executions;
    struct sr_error error;
    if (state->stopping || sr_should_stop(state->deadline) ||
        (executions != 0 && state->granted >= executions))
        return false;
    if (!order_slice(state, job, &error)) {
        fail(state, &error);
        return false;
    }
    job->running = true;
    job->granted = executions != 0 ? job->fuzzer.order.executions : 0;
    state->granted += job->granted;
    return true;
}

static void add_counts(struct sr_target_counts *sum, const struct sr_target_counts *more) {
    sum->executions += more->executions;
    sum->with_frame += more->with_frame;
    sum->cpu_seconds += more->cpu_seconds;
    sum->deepest = SR_MAX(sum->deepest, more->deepest);
    sum->peak_bytes = SR_MAX(sum->peak_bytes, more->peak_bytes);
}

/* The fuzzer's whole time is shared out as its runs' was. */
static void count_targets(struct sr_campaign_result *result, const struct sr_fuzzer *fuzzer) {
    const double least = 1e-6; /* a run that crashed has no time of its own */
    const struct sr_target_counts *targets = fuzzer->tally->targets;
    double total = 0;
    for (size_t i = 0; i < SR_TARGET_COUNT; i++)
        total += targets[i].executions > 0 ? targets[i].cpu_seconds + least : 0;
    for (size_t i = 0; i < SR_TARGET_COUNT; i++) {
        struct sr_target_counts counts = targets[i];
        if (counts.executions == 0)
            continue;
        counts.cpu_seconds = fuzzer->result->cpu_seconds * (counts.cpu_seconds + least) / total;
        counts.peak_bytes = fuzzer->result->peak_bytes;
        add_counts(&result->targets[i], &counts);
    }
}

static void count_slice(struct campaign_state *state, const struct job *job) {
    const struct sr_fuzz_tally *tally = job->fuzzer.tally;
    state->granted -= job->granted - SR_MIN(job->granted, tally->executions);
    state->result->programs += tally->programs;
    state->result->failed_programs += tally->failed_programs;
    if (tally->failed_programs > 0)
        state->result->program_trouble = tally->trouble;
    sr_findings_count(&state->result->findings, tally->executions, tally->verdicts);
    sr_known_findings_count(&job->known, &state->result->findings, tally);
    count_targets(state->result, &job->fuzzer);
}

static void finish_job(void *context, size_t index, const struct sr_job_result *result) {
    struct campaign_state *state = context;
    struct job *job = &state->jobs[index];
    struct sr_findings *findings = &state->result->findings;
    struct sr_error error;
    bool fine = sr_fuzzer_finish(&job->fuzzer, result, &error);
    job->running = false;
    count_slice(state, job);
    fine = fine && sr_fuzzer_triage_held(findings, &job->fuzzer, state->campaign->subject, &error);
    if (fine && job->fuzzer.result->end != SR_FUZZER_FINISHED) {
        size_t known = count_known(findings);
        const struct sr_fuzz_tally *tally = job->fuzzer.tally;
        fine = sr_fuzzer_triage(findings, &job->fuzzer, result, state->campaign->subject, &error);
        /* A seed that crashes would end every slice, and a spin takes libFuzzer seconds. */
        if (tally->breach == SR_EXACT && count_known(findings) == known &&
            tally->mutations < EARLY_MUTATIONS && job->early_crashes < MOST_EARLY_CRASHES)
            job->early_crashes +=
                tally->mutations == 0 || job->fuzzer.result->end == SR_FUZZER_STARVED
                    ? MOST_EARLY_CRASHES
                    : 1;
    }
    if (!fine)
        fail(state, &error);
    if (findings->found.count > 0 && !state->campaign->keep_going)
        stop_jobs(state);
}

static void watch_jobs(void *context) {
    struct campaign_state *state = context;
    const struct sr_findings *findings = &state->result->findings;
    uint64_t executions = findings->executions;
    for (size_t i = 0; i < state->campaign->jobs; i++) {
        struct job *job = &state->jobs[i];
        executions += job->running ? job->fuzzer.tally->executions : 0;
        if (job->running && sr_should_stop(state->deadline))
            sr_fuzzer_stop(&job->fuzzer);
    }
    if (sr_now() - state->shown >= PROGRESS_SECONDS) {
        state->shown = sr_now();
        sr_corpus_folders_keep(&state->folders);
        state->campaign->on_progress(state->shown - state->started, executions,
                                     findings->found.count);
    }
}

static void run_jobs(struct campaign_state *state) {
    const struct sr_campaign *campaign = state->campaign;
    struct sr_worker *workers[SR_MAX_JOBS];
    size_t count = 0;
    state->jobs = sr_alloc(campaign->jobs * sizeof *state->jobs);
    for (; count < campaign->jobs && !state->failed; count++) {
        state->failed = !sr_fuzzer_init(&state->jobs[count].fuzzer, state->error);
        workers[count] = state->jobs[count].fuzzer.worker;
    }
    state->deadline = sr_deadline_in((double)campaign->seconds);
    if (!state->failed)
        sr_pool_run(workers, count,
                    &(struct sr_pool_owner){state, start_job, finish_job, watch_jobs});
    for (struct job *job = state->jobs; job < state->jobs + count; job++) {
        sr_fuzzer_release(&job->fuzzer);
        sr_known_findings_release(&job->known);
    }
    free(state->jobs);
}

static void save_own_schedule(const struct campaign_state *state) {
    const struct sr_subject *subject = state->campaign->subject;
    struct sr_case seed = {0};
    struct sr_text input = {0}, folder = {0}, path = {0};
    struct sr_error ignored; /* the search only loses a seed */
    sr_case_with_schedule(&seed, &(struct sr_case){0}, &state->fixed.timeline, &subject->schedule);
    sr_case_encode(&input, &seed, state->campaign->target, SIZE_MAX);
    sr_text_printf(&folder, "%s/" OWN_SCHEDULE, sr_text_string(&state->folders.scratch));
    if (state->folders.scratch.length > 0)
        sr_file_save_new(folder.bytes, "seed", "", sr_text_slice(&input), &path, &ignored);
    sr_case_release(&seed);
    sr_text_release(&input);
    sr_text_release(&folder);
    sr_text_release(&path);
}

static bool share_timeline(struct campaign_state *state) {
    const struct sr_timeline *timeline = &state->campaign->subject->timeline;
    struct sr_instants instants = {0};
    if (!sr_instants_find(&instants, timeline, &state->campaign->instants, state->error))
        return false;
    state->timeline_file = sr_fixed_timeline_write(timeline, &instants, state->error);
    sr_instants_release(&instants);
    if (state->timeline_file < 0 ||
        !sr_fixed_timeline_map(&state->fixed, state->timeline_file, state->error))
        return false;
    state->fixed.timeline.recording = timeline->recording; /* for a profiler, in the loop */
    save_own_schedule(state);
    return true;
}

static void offer_seeds(struct campaign_state *state, const char *parent, const char *name) {
    struct sr_text folder = {0};
    if (parent != NULL)
        sr_corpus_folder_name(&folder, parent, name);
    if (parent != NULL && access(folder.bytes, R_OK) == 0 &&
        !sr_file_is_same(folder.bytes, state->folders.written.bytes))
        sr_words_add(&state->seeds, folder.bytes);
    sr_text_release(&folder);
}

static bool choose_folders(struct campaign_state *state) {
    const struct sr_campaign *campaign = state->campaign;
    enum sr_target_id named = campaign->target != NULL
                                  ? (enum sr_target_id)(campaign->target - sr_targets)
                                  : SR_TARGET_ANY;
    if (campaign->programs != NULL)
        sr_text_printf(&state->program, "%s/%s", campaign->programs,
                       sr_targets[named != SR_TARGET_ANY ? named : SR_TARGET_RACE].name);
    if (!sr_corpus_folders_choose(
            &state->folders,
            named != SR_TARGET_ANY ? sr_campaign_target_name(campaign, named) : NULL, state->error))
        return false;
    for (enum sr_target_id id = SR_TARGET_ANY + 1; id < SR_TARGET_COUNT; id++) {
        if (named != SR_TARGET_ANY && id != named)
            continue;
        offer_seeds(state, campaign->corpus, sr_campaign_target_name(campaign, id));
        offer_seeds(state, campaign->seeds, sr_campaign_target_name(campaign, id));
    }
    if (campaign->subject != NULL)
        offer_seeds(state, state->folders.scratch.bytes, OWN_SCHEDULE);
    return true;
}

bool sr_campaign_run(const struct sr_campaign *campaign, struct sr_campaign_result *result,
                     struct sr_error *error) {
    struct campaign_state state = {
        campaign, result, {.kept = campaign->corpus}, .timeline_file = -1, .error = error};
    result->findings.repeats = campaign->subject == NULL ? SR_REPEATS_SAMPLED : SR_REPEATS_COUNTED;
    state.started = state.shown = sr_now();
    state.failed = !sr_corpus_folders_open(&state.folders, error) ||
                   (campaign->subject != NULL && !share_timeline(&state)) ||
                   !choose_folders(&state);
    if (!state.failed)
        run_jobs(&state);
    sr_corpus_folders_keep(&state.folders);
    sr_corpus_folders_check(&state.folders);
    result->lost_inputs = state.folders.lost_inputs;
    result->corpus_trouble = state.folders.trouble;
    result->kinds = (uint32_t)state.fixed.instants.kinds.count;
    for (size_t i = 0; i < result->kinds; i++)
        result->kinds_covered += state.fixed.log->covered[i];
    result->findings.seconds = sr_now() - state.started;
    sr_corpus_folders_close(&state.folders);
    sr_text_release(&state.program);
    sr_words_release(&state.seeds);
    if (state.timeline_file >= 0)
        close(state.timeline_file);
    return !state.failed;
}

struct sr_target_counts sr_campaign_total(const struct sr_campaign_result *result) {
    struct sr_target_counts total = {0};
    for (size_t i = 0; i < SR_TARGET_COUNT; i++)
        add_counts(&total, &result->targets[i]);
    return total;
}
