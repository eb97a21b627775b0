#include "search/fuzz/campaign.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/random.h"
#include "run/isolate/stop.h"
#include "search/fuzz/fuzzer_triage.h"
#include "search/fuzz/kept_corpus.h"

enum {
    /* Each slice runs the corpus again, and a first one makes a corpus of a few hundred inputs. */
    FIRST_SLICE = 1500,
    MOST_DOUBLINGS = 4, /* several seconds, so that the last round is not unfair by more */
    POLLS_PER_SECOND = 200,
};

static const double PROGRESS_SECONDS = 5;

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
};

struct state {
    const struct sr_campaign *campaign;
    struct sr_campaign_result *result;
    struct sr_text scratch; /* a temporary folder, for the corpus if the user keeps none */
    const char *corpus;
    struct turn turns[SR_TARGET_COUNT];
    struct job jobs[SR_CAMPAIGN_JOBS];
    uint64_t granted; /* executions done, and those that running jobs may yet do */
    double deadline;
    bool stopping, failed;
    struct sr_error *error; /* the first failure */
};

static void stop_jobs(struct state *state) {
    state->stopping = true;
    for (size_t i = 0; i < state->campaign->jobs; i++)
        sr_fuzzer_stop(&state->jobs[i].fuzzer);
}

static void fail(struct state *state, const struct sr_error *error) {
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
static double claim_of(const struct state *state, enum sr_target_id id) {
    const struct turn *turn = &state->turns[id];
    double used = state->campaign->executions != 0 ? (double)turn->granted : turn->seconds;
    return used / sr_targets[id].share;
}

static bool is_owed_more(const struct state *state, enum sr_target_id a, enum sr_target_id b) {
    if (state->turns[a].running != state->turns[b].running)
        return state->turns[a].running < state->turns[b].running;
    double claim_a = claim_of(state, a), claim_b = claim_of(state, b);
    return claim_a != claim_b ? claim_a < claim_b : sr_targets[a].share > sr_targets[b].share;
}

static enum sr_target_id choose_target(const struct state *state) {
    if (state->campaign->target != NULL)
        return (enum sr_target_id)(state->campaign->target - sr_targets);
    enum sr_target_id chosen = SR_TARGET_ANY + 1;
    for (enum sr_target_id id = SR_TARGET_ANY + 1; id < SR_TARGET_COUNT; id++)
        if (is_owed_more(state, id, chosen))
            chosen = id;
    return chosen;
}

static uint64_t size_slice(const struct state *state, enum sr_target_id target) {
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

/* A wrong answer that has been seen must not end a fuzzer again, or it would hide rarer ones. */
static struct sr_text list_known(const struct sr_findings *findings) {
    struct sr_text list = {0};
    sr_text_printf(&list, "stackrace accepted 1\n");
    for (size_t i = 0; i < findings->found.count; i++)
        list_entry(&list, &(struct sr_acceptance){.identity = findings->found.items[i].identity});
    for (size_t i = 0; i < findings->accepted.count; i++)
        list_entry(&list, findings->accepted.items[i]);
    return list;
}

static void start_job(struct state *state, struct job *job) {
    const struct sr_campaign *campaign = state->campaign;
    job->target = choose_target(state);
    struct turn *turn = &state->turns[job->target];
    const char *name = sr_targets[job->target].name;
    struct sr_text program = {0}, corpus = {0}, seeds = {0},
                   known = list_known(&state->result->findings);
    sr_text_printf(&program, "%s/%s", campaign->programs, name);
    sr_text_printf(&corpus, "%s/%s", state->corpus, name);
    if (campaign->seeds != NULL && !turn->drops_seeds)
        sr_text_printf(&seeds, "%s/%s", campaign->seeds, name);
    struct sr_fuzzer_order order = {
        .program = program.bytes,
        .corpus = corpus.bytes,
        .seeds = access(sr_text_string(&seeds), R_OK) == 0 ? seeds.bytes : NULL,
        .unwinder = campaign->setup->adapter->name,
        .bugs = campaign->bugs,
        .python = campaign->python,
        .accepted = sr_text_slice(&known),
        .strict = campaign->setup->strict,
        .shares_corpus = campaign->jobs > (campaign->target != NULL ? 1 : SR_TARGET_COUNT - 1),
        .seed = sr_mix(sr_mix(campaign->seed) + (turn->slices << 8 | job->target)),
        .executions = size_slice(state, job->target),
    };
    struct sr_error error;
    if (sr_file_make_directory(corpus.bytes, &error) &&
        sr_fuzzer_start(&job->fuzzer, &order, &error)) {
        job->started = sr_now();
        job->granted = campaign->executions != 0 ? order.executions : 0;
        state->granted += job->granted;
        turn->granted += job->granted;
        turn->slices++;
        turn->running++;
    } else {
        fail(state, &error);
    }
    sr_text_release(&program);
    sr_text_release(&corpus);
    sr_text_release(&seeds);
    sr_text_release(&known);
}

static void add_counts(struct sr_target_counts *sum, const struct sr_target_counts *more) {
    sum->executions += more->executions;
    sum->with_frame += more->with_frame;
    sum->cpu_seconds += more->cpu_seconds;
    sum->deepest = SR_MAX(sum->deepest, more->deepest);
    sum->peak_bytes = SR_MAX(sum->peak_bytes, more->peak_bytes);
}

static void count_slice(struct state *state, const struct job *job,
                        const struct sr_fuzzer_result *slice) {
    const struct sr_fuzz_tally *tally = &slice->tally;
    struct turn *turn = &state->turns[job->target];
    uint64_t unused = job->granted - SR_MIN(job->granted, tally->executions);
    state->granted -= unused;
    turn->granted -= unused;
    turn->seconds += sr_now() - job->started;
    turn->running--;
    sr_findings_count(&state->result->findings, tally->executions, tally->verdicts);
    add_counts(&state->result->targets[job->target],
               &(struct sr_target_counts){tally->executions, tally->with_frame, tally->deepest,
                                          slice->process.cpu_seconds, slice->process.peak_bytes});
}

static void finish_job(struct state *state, struct job *job) {
    const struct sr_campaign *campaign = state->campaign;
    struct sr_findings *findings = &state->result->findings;
    struct sr_fuzzer_result slice = {0};
    struct sr_error error;
    bool fine = sr_fuzzer_finish(&job->fuzzer, &slice, &error);
    count_slice(state, job, &slice);
    if (fine && slice.end != SR_FUZZER_FINISHED) {
        size_t known = count_known(findings);
        fine =
            sr_fuzzer_triage(findings, &slice, &sr_targets[job->target], campaign->setup, &error);
        if (slice.tally.mutations == 0 && count_known(findings) == known)
            state->turns[job->target].drops_seeds = true;
    }
    if (!fine)
        fail(state, &error);
    if (findings->found.count > 0 && !campaign->keep_going)
        stop_jobs(state);
    sr_fuzzer_result_release(&slice);
}

static bool has_work_left(const struct state *state) {
    uint64_t executions = state->campaign->executions;
    return !state->stopping && (executions == 0 || state->granted < executions);
}

/* In a short run or with a slow unwinder, one slice could take the time of all the targets. */
static bool has_overstayed(const struct state *state, const struct job *job) {
    const struct sr_campaign *campaign = state->campaign;
    double share = (double)sr_targets[job->target].share / count_shares();
    return campaign->target == NULL && campaign->seconds != 0 && campaign->executions == 0 &&
           job->fuzzer.tally->executions > 0 &&
           sr_now() - job->started > (double)campaign->seconds * campaign->jobs * share;
}

/* Returns whether any job runs. */
static bool tend_jobs(struct state *state) {
    bool busy = false;
    for (size_t i = 0; i < state->campaign->jobs; i++) {
        struct job *job = &state->jobs[i];
        if (job->fuzzer.tally != NULL && sr_child_has_ended(&job->fuzzer.child))
            finish_job(state, job);
        if (job->fuzzer.tally != NULL && has_overstayed(state, job))
            sr_fuzzer_stop(&job->fuzzer);
        if (sr_should_stop(state->deadline))
            stop_jobs(state);
        if (job->fuzzer.tally == NULL && has_work_left(state))
            start_job(state, job);
        busy = busy || job->fuzzer.tally != NULL;
    }
    return busy;
}

static void show_progress(const struct state *state, double seconds) {
    uint64_t executions = state->result->findings.executions;
    for (size_t i = 0; i < state->campaign->jobs; i++)
        if (state->jobs[i].fuzzer.tally != NULL)
            executions += state->jobs[i].fuzzer.tally->executions;
    state->campaign->on_progress(seconds, executions, state->result->findings.found.count);
}

static bool choose_corpus(struct state *state) {
    const char *parent = sr_path_of_temporaries();
    state->corpus = state->campaign->corpus;
    if (state->corpus != NULL)
        return true;
    sr_text_printf(&state->scratch, "%s/stackrace-fuzz-XXXXXX", parent);
    state->corpus = mkdtemp(state->scratch.bytes);
    return state->corpus != NULL ||
           sr_lack(state->error, "cannot make a folder in %s (%s): set TMPDIR to another", parent,
                   strerror(errno));
}

static void check_kept_corpus(const struct sr_campaign *campaign,
                              struct sr_campaign_result *result) {
    struct sr_text folder = {0};
    for (size_t i = 0; i < SR_TARGET_COUNT; i++) {
        sr_text_clear(&folder);
        sr_text_printf(&folder, "%s/%s", campaign->corpus, sr_targets[i].name);
        if (result->targets[i].executions > 0 &&
            !sr_kept_corpus_check(folder.bytes, &result->corpus_trouble))
            result->lost_inputs = true;
    }
    sr_text_release(&folder);
}

bool sr_campaign_run(const struct sr_campaign *campaign, struct sr_campaign_result *result,
                     struct sr_error *error) {
    const struct timespec pause = {0, 1000000000 / POLLS_PER_SECOND};
    struct state state = {.campaign = campaign, .result = result, .error = error};
    double started = sr_now(), shown = started;
    state.deadline = sr_deadline_in((double)campaign->seconds);
    state.failed = !choose_corpus(&state);
    if (!state.failed) {
        while (tend_jobs(&state)) {
            nanosleep(&pause, NULL);
            if (sr_now() - shown >= PROGRESS_SECONDS) {
                shown = sr_now();
                show_progress(&state, shown - started);
            }
        }
        if (campaign->corpus != NULL)
            check_kept_corpus(campaign, result);
        else
            sr_file_remove_tree(state.scratch.bytes);
    }
    result->findings.seconds = sr_now() - started;
    sr_text_release(&state.scratch);
    return !state.failed;
}

struct sr_target_counts sr_campaign_total(const struct sr_campaign_result *result) {
    struct sr_target_counts total = {0};
    for (size_t i = 0; i < SR_TARGET_COUNT; i++)
        add_counts(&total, &result->targets[i]);
    return total;
}
