#include "search/fuzz/campaign.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "engine/case/cues.h"
#include "run/isolate/stop.h"
#include "search/fuzz/corpus_folders.h"
#include "search/fuzz/fuzzer_triage.h"

enum {
    /* Each slice runs the corpus again, and a first one makes a corpus of a few hundred inputs. */
    FIRST_SLICE = 1500,
    MOST_DOUBLINGS = 4, /* several seconds, so that the last round is not unfair by more */
};

static const double PROGRESS_SECONDS = 5;

#define OWN_SCHEDULE "own" /* in the temporary folder: a subject's, as a seed */

struct turn {
    uint64_t slices, granted;
    double seconds;
    unsigned running;
    bool drops_seeds; /* one of them crashes, and would end every slice */
};

struct job {
    struct sr_fuzzer fuzzer;
    enum sr_target_id target;
    uint64_t granted;
    double started;
    bool running;
    struct sr_text program, corpus, kept_seeds, seeds, known; /* of its order */
};

struct campaign_state {
    const struct sr_campaign *campaign;
    struct sr_campaign_result *result;
    struct sr_corpus_folders folders;
    struct sr_fixed_timeline fixed;
    int timeline_file;
    struct turn turns[SR_TARGET_COUNT];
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

static unsigned count_shares(void) {
    unsigned total = 0;
    for (size_t i = 0; i < SR_TARGET_COUNT; i++)
        total += sr_targets[i].share;
    return total;
}

/* Counted work must not depend on the clock. */
static double claim_of(const struct campaign_state *state, enum sr_target_id id) {
    const struct turn *turn = &state->turns[id];
    double used = state->campaign->executions != 0 ? (double)turn->granted : turn->seconds;
    return used / sr_targets[id].share;
}

static bool is_owed_more(const struct campaign_state *state, enum sr_target_id a,
                         enum sr_target_id b) {
    if (state->turns[a].running != state->turns[b].running)
        return state->turns[a].running < state->turns[b].running;
    double claim_a = claim_of(state, a), claim_b = claim_of(state, b);
    return claim_a != claim_b ? claim_a < claim_b : sr_targets[a].share > sr_targets[b].share;
}

static enum sr_target_id choose_target(const struct campaign_state *state) {
    if (state->campaign->target != NULL)
        return (enum sr_target_id)(state->campaign->target - sr_targets);
    enum sr_target_id chosen = SR_TARGET_ANY + 1;
    for (enum sr_target_id id = SR_TARGET_ANY + 1; id < SR_TARGET_COUNT; id++)
        if (is_owed_more(state, id, chosen))
            chosen = id;
    return chosen;
}

static uint64_t size_slice(const struct campaign_state *state, enum sr_target_id target) {
    const struct sr_campaign *campaign = state->campaign;
    const struct turn *turn = &state->turns[target];
    uint64_t left = campaign->executions != 0 ? campaign->executions - state->granted : UINT64_MAX;
    if (campaign->target != NULL && campaign->executions == 0)
        return UINT64_MAX;
    if (campaign->target != NULL)
        return SR_MIN(left, 1 + (campaign->executions - 1) / campaign->jobs);
    uint64_t slice = (uint64_t)FIRST_SLICE * sr_targets[target].share
                     << SR_MIN(turn->slices, MOST_DOUBLINGS);
    if (campaign->executions != 0) {
        uint64_t share =
            (1 + (campaign->executions - 1) / count_shares()) * sr_targets[target].share;
        slice = SR_MIN(slice, share > turn->granted ? share - turn->granted : share);
    }
    return SR_MIN(slice, left);
}

static size_t count_known(const struct sr_findings *findings) {
    return findings->found.count + findings->accepted.count;
}

static void list_entry(struct sr_text *list, const struct sr_acceptance *entry) {
    sr_text_printf(list, "%s", sr_verdict_names[entry->identity.verdict]);
    if (entry->python.text[0] != '\0')
        sr_text_printf(list, " python=%s", entry->python.text);
    if (entry->with[0] != '\0')
        sr_text_printf(list, " with=%s", entry->with);
    sr_text_printf(list, ": %s # known\n", entry->identity.reason);
}

/* A wrong answer that has been seen must not end a fuzzer again, or it would hide rarer ones. One
 * that needed a fault or a poke still may without one. */
static void list_known(const struct campaign_state *state, struct sr_text *list) {
    const struct sr_findings *findings = &state->result->findings;
    const struct sr_subject *subject = state->campaign->subject;
    sr_text_printf(list, "stackrace accepted 1\n");
    for (size_t i = 0; i < findings->found.count; i++) {
        const struct sr_found *found = &findings->found.items[i];
        struct sr_acceptance entry = {.identity = found->identity};
        /* A fixed timeline has its pokes in every run, and in no input. */
        if (subject == NULL || found->needs != SR_CORRUPT)
            (void)snprintf(entry.with, sizeof entry.with, "%s", sr_accepted_words_of(found->needs));
        list_entry(list, &entry);
    }
    /* A fuzzer does not see a subject's program, so it cannot tell what `with` covers there. */
    for (size_t i = 0; i < findings->accepted.count; i++)
        if (subject == NULL || subject->fixed || findings->accepted.items[i]->with[0] == '\0')
            list_entry(list, findings->accepted.items[i]);
}

const char *sr_campaign_target_name(const struct sr_campaign *campaign, enum sr_target_id target) {
    return campaign->subject != NULL ? "schedules" : sr_targets[target].name;
}

static const char *if_readable(const struct sr_text *path) {
    return access(sr_text_string(path), R_OK) == 0 ? path->bytes : NULL;
}

static bool order_slice(struct campaign_state *state, struct job *job, struct sr_error *error) {
    const struct sr_campaign *campaign = state->campaign;
    const struct turn *turn = &state->turns[job->target];
    const char *name = sr_campaign_target_name(campaign, job->target);
    sr_text_clear(&job->program);
    sr_text_clear(&job->seeds);
    sr_text_clear(&job->known);
    if (campaign->programs != NULL)
        sr_text_printf(&job->program, "%s/%s", campaign->programs, sr_targets[job->target].name);
    if (campaign->subject != NULL && !turn->drops_seeds)
        sr_text_printf(&job->seeds, "%s/" OWN_SCHEDULE, sr_text_string(&state->folders.scratch));
    else if (campaign->seeds != NULL && !turn->drops_seeds)
        sr_text_printf(&job->seeds, "%s/%s", campaign->seeds, name);
    list_known(state, &job->known);
    if (!sr_corpus_folders_choose(&state->folders, name, &job->corpus, &job->kept_seeds, error))
        return false;
    struct sr_fuzzer_order order = {
        .settings = {campaign->setup, &sr_targets[job->target],
                     .fixed = campaign->subject != NULL ? &state->fixed : NULL},
        .accepted = sr_text_slice(&job->known),
        .program = job->program.bytes,
        .corpus = job->corpus.bytes,
        .seeds = {turn->drops_seeds ? NULL : if_readable(&job->kept_seeds),
                  if_readable(&job->seeds)},
        .shares_corpus = campaign->jobs > (campaign->target != NULL ? 1 : SR_TARGET_COUNT - 1),
        .seed = sr_mix(sr_mix(campaign->seed) + (turn->slices << 8 | job->target)),
        .executions = size_slice(state, job->target),
        .bugs = campaign->bugs,
        .python = campaign->python,
        .timeline_file = state->timeline_file,
    };
    return sr_fuzzer_prepare(&job->fuzzer, &order, error);
}

static bool start_job(void *context, size_t index) {
    struct campaign_state *state = context;
    struct job *job = &state->jobs[index];
    uint64_t executions = state->campaign->executions;
    struct sr_error error;
    if (state->stopping || sr_should_stop(state->deadline) ||
        (executions != 0 && state->granted >= executions))
        return false;
    job->target = choose_target(state);
    if (!order_slice(state, job, &error)) {
        fail(state, &error);
        return false;
    }
    struct turn *turn = &state->turns[job->target];
    job->started = sr_now();
    job->running = true;
    job->granted = executions != 0 ? job->fuzzer.order.executions : 0;
    state->granted += job->granted;
    turn->granted += job->granted;
    turn->slices++;
    turn->running++;
    return true;
}

static void add_counts(struct sr_target_counts *sum, const struct sr_target_counts *more) {
    sum->executions += more->executions;
    sum->with_frame += more->with_frame;
    sum->cpu_seconds += more->cpu_seconds;
    sum->deepest = SR_MAX(sum->deepest, more->deepest);
    sum->peak_bytes = SR_MAX(sum->peak_bytes, more->peak_bytes);
}

static void count_slice(struct campaign_state *state, const struct job *job) {
    const struct sr_fuzzer_result *slice = job->fuzzer.result;
    const struct sr_fuzz_tally *tally = job->fuzzer.tally;
    struct turn *turn = &state->turns[job->target];
    uint64_t unused = job->granted - SR_MIN(job->granted, tally->executions);
    state->granted -= unused;
    turn->granted -= unused;
    turn->seconds += sr_now() - job->started;
    turn->running--;
    state->result->programs += tally->programs;
    state->result->failed_programs += tally->failed_programs;
    if (tally->failed_programs > 0)
        state->result->program_trouble = tally->trouble;
    sr_findings_count(&state->result->findings, tally->executions, tally->verdicts);
    add_counts(&state->result->targets[job->target],
               &(struct sr_target_counts){tally->executions, tally->with_frame, tally->deepest,
                                          slice->cpu_seconds, slice->peak_bytes});
}

static void finish_job(void *context, size_t index, const struct sr_job_result *result) {
    struct campaign_state *state = context;
    struct job *job = &state->jobs[index];
    struct sr_findings *findings = &state->result->findings;
    struct sr_error error;
    bool fine = sr_fuzzer_finish(&job->fuzzer, result, &error);
    job->running = false;
    count_slice(state, job);
    if (fine && job->fuzzer.result->end != SR_FUZZER_FINISHED) {
        size_t known = count_known(findings);
        fine =
            sr_fuzzer_triage(findings, &job->fuzzer, result->log, state->campaign->subject, &error);
        if (job->fuzzer.tally->mutations == 0 && count_known(findings) == known)
            state->turns[job->target].drops_seeds = true;
    }
    if (!fine)
        fail(state, &error);
    if (findings->found.count > 0 && !state->campaign->keep_going)
        stop_jobs(state);
}

/* In a short run or with a slow unwinder, one slice could take the time of all the targets. */
static bool has_overstayed(const struct campaign_state *state, const struct job *job) {
    const struct sr_campaign *campaign = state->campaign;
    double share = (double)sr_targets[job->target].share / count_shares();
    return campaign->target == NULL && campaign->seconds != 0 && campaign->executions == 0 &&
           job->fuzzer.tally->executions > 0 &&
           sr_now() - job->started > (double)campaign->seconds * campaign->jobs * share;
}

static void watch_jobs(void *context) {
    struct campaign_state *state = context;
    const struct sr_findings *findings = &state->result->findings;
    uint64_t executions = findings->executions;
    for (size_t i = 0; i < state->campaign->jobs; i++) {
        struct job *job = &state->jobs[i];
        executions += job->running ? job->fuzzer.tally->executions : 0;
        if (job->running && (sr_should_stop(state->deadline) || has_overstayed(state, job)))
            sr_fuzzer_stop(&job->fuzzer);
    }
    if (sr_now() - state->shown >= PROGRESS_SECONDS) {
        state->shown = sr_now();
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
        state->failed =
            !sr_fuzzer_init(&state->jobs[count].fuzzer, campaign->programs != NULL, state->error);
        workers[count] = state->jobs[count].fuzzer.worker;
    }
    state->deadline = sr_deadline_in((double)campaign->seconds);
    if (!state->failed)
        sr_pool_run(workers, count,
                    &(struct sr_pool_owner){state, start_job, finish_job, watch_jobs});
    for (struct job *job = state->jobs; job < state->jobs + count; job++) {
        struct sr_text *texts[] = {&job->program, &job->corpus, &job->kept_seeds, &job->seeds,
                                   &job->known};
        sr_fuzzer_release(&job->fuzzer);
        for (size_t i = 0; i < SR_COUNT_OF(texts); i++)
            sr_text_release(texts[i]);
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

bool sr_campaign_run(const struct sr_campaign *campaign, struct sr_campaign_result *result,
                     struct sr_error *error) {
    struct campaign_state state = {
        campaign, result, {.kept = campaign->corpus}, .timeline_file = -1, .error = error};
    state.started = state.shown = sr_now();
    state.failed = !sr_corpus_folders_open(&state.folders, error) ||
                   (campaign->subject != NULL && !share_timeline(&state));
    if (!state.failed)
        run_jobs(&state);
    for (enum sr_target_id id = 0; id < SR_TARGET_COUNT; id++)
        if (result->targets[id].executions > 0)
            sr_corpus_folders_check(&state.folders, sr_campaign_target_name(campaign, id));
    result->lost_inputs = state.folders.lost_inputs;
    result->corpus_trouble = state.folders.trouble;
    result->kinds = (uint32_t)state.fixed.instants.kinds.count;
    for (size_t i = 0; i < result->kinds; i++)
        result->kinds_covered += state.fixed.log->covered[i];
    result->findings.seconds = sr_now() - state.started;
    sr_corpus_folders_close(&state.folders);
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
