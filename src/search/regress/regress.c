#include "search/regress/regress.h"

#include "base/random.h"
#include "engine/case/cues.h"
#include "layout/catalog.h"
#include "run/isolate/stop.h"
#include "run/load/load.h"
#include "run/subject/old_build.h"
#include "run/subject/work.h"
#include "search/explore/nearby.h"

enum {
    INPUT_EFFORT_DIVISOR = 20,
    OTHER_BUILD_EFFORT_DIVISOR = 10,
    /* On another build a profiler needs a new recording and a new attachment, which take seconds.
     */
    PROFILER_OTHER_BUILD_EFFORT = 10000,
};

const char *const sr_finding_status_names[SR_FINDING_STATUS_COUNT] = {"new", "unchanged", "fixed",
                                                                      "accepted"};

struct checker {
    struct sr_regression *regression;
    struct sr_check *check;
    struct sr_subject subject;
    bool on_other_build; /* so even the case's own schedule is not as it is stored */
};

static void copy_text(struct sr_text *copy, const struct sr_text *original) {
    sr_text_clear(copy);
    sr_text_append(copy, sr_text_string(original), original->length);
}

/* Points the listed finding at a shrunk case. */
static void point_at_saved(struct sr_found *listed, const struct sr_found *found) {
    listed->needs = found->needs;
    listed->place = found->place;
    listed->steps = found->steps;
    listed->python = found->python;
    copy_text(&listed->path, &found->path);
    copy_text(&listed->text, &found->text);
    copy_text(&listed->script, &found->script);
    copy_text(&listed->trouble, &found->trouble);
}

/* Null if there is none. */
static struct sr_check_finding *find_in_check(struct sr_check *check, const struct sr_hit *hit) {
    for (size_t i = 0; i < check->findings.count; i++)
        if (sr_identity_equal(&check->findings.items[i].identity, &hit->identity))
            return &check->findings.items[i];
    return NULL;
}

/* An entry may accept it under one schedule and not under another. */
static void list_hit(struct checker *checker, const struct sr_hit *hit,
                     enum sr_finding_status status) {
    struct sr_findings *findings = &checker->regression->findings;
    struct sr_check_finding *finding = find_in_check(checker->check, hit);
    if (finding == NULL)
        *(finding = SR_PUSH(checker->check->findings)) = (struct sr_check_finding){
            hit->identity, SR_ACCEPTED, hit->schedule == NULL, 0, hit->needs};
    if (status == SR_ACCEPTED && finding->status == SR_ACCEPTED)
        finding->needs = SR_MIN(finding->needs, hit->needs);
    if (status == SR_ACCEPTED)
        return;
    if (finding->status != SR_NEW) {
        finding->status = SR_NEW;
        finding->stored = hit->schedule == NULL;
        finding->found = findings->found.count;
        sr_findings_note(findings, &checker->subject, hit, checker->check->file->path);
    }
    finding->needs = hit->needs;
}

/* Whether even a stored case must be shrunk, to tell what its finding is. */
static bool needs_causes(const struct checker *checker) {
    const struct sr_setup *setup = checker->subject.setup;
    bool needed = setup->old_build != 0 || checker->regression->saved.repeats == SR_REPEATS_SHRUNK;
    for (size_t i = 0; setup->accepted != NULL && i < setup->accepted->entries.count; i++)
        needed |= setup->accepted->entries.items[i].cause.steps.count > 0;
    return needed;
}

static void take_unaccepted(struct checker *checker, const struct sr_hit *hit) {
    struct sr_regression *regression = checker->regression;
    struct sr_check *check = checker->check;
    struct sr_found *saved = NULL;
    if (hit->schedule == NULL && !needs_causes(checker)) {
        list_hit(checker, hit, SR_NEW);
        return;
    }
    if (!sr_findings_pass_over(&regression->saved, &checker->subject, hit, &saved) &&
        !sr_findings_examine(&regression->saved, &checker->subject, hit, &saved, &check->error))
        check->end = SR_CHECK_FAILED;
    for (size_t i = 0; i < regression->saved.accepted.count; i++)
        sr_findings_list_accepted(&regression->findings, regression->saved.accepted.items[i]);
    regression->findings.uncompared = regression->saved.uncompared;
    if (saved != NULL || checker->subject.setup->old_build == 0)
        list_hit(checker, hit, saved != NULL ? SR_NEW : SR_ACCEPTED);
    if (saved != NULL && hit->schedule != NULL)
        point_at_saved(&regression->findings.found.items[find_in_check(check, hit)->found], saved);
}

/* A hit with no schedule is of the stored one. */
static bool take_in(void *context, const struct sr_hit *hit) {
    struct checker *checker = context;
    struct sr_check *check = checker->check;
    const struct sr_check_finding *listed = find_in_check(check, hit);
    if (listed != NULL && listed->status == SR_NEW && hit->needs >= listed->needs)
        return true;
    if (sr_findings_accept(&checker->regression->findings, &checker->subject, hit))
        list_hit(checker, hit, SR_ACCEPTED);
    else if (!checker->regression->ahead)
        take_unaccepted(checker, hit);
    else if (!sr_old_build_shares(&checker->subject, hit, SR_ASK_HIT))
        check->end = SR_CHECK_FAILED;
    return check->end == SR_CHECK_RAN;
}

/* The one that a cue names, or null. Its sample's accesses start at `first`. */
static const struct sr_access *find_access(const struct sr_outcome *outcome, size_t first,
                                           uint32_t sample, const struct sr_cue *cue) {
    for (size_t i = first + cue->nth - 1;
         i < outcome->trace_count && outcome->trace[i].sample == sample; i++) {
        const struct sr_access *access = &outcome->trace[i];
        if (cue->kind == SR_KIND_NONE ||
            (cue->kind == access->kind && cue->nth == access->nth_of_kind))
            return access;
    }
    return NULL;
}

static uint64_t digest_cues(const struct sr_schedule *schedule, const struct sr_outcome *outcome) {
    uint64_t digest = 0;
    uint32_t sample = 0;
    size_t first = 0; /* of the sample's accesses */
    for (size_t i = 0; i < schedule->cues.count; i++) {
        const struct sr_cue *cue = &schedule->cues.items[i];
        sample += cue->action == SR_CUE_SAMPLE;
        while (first < outcome->trace_count && outcome->trace[first].sample < sample)
            first++;
        const struct sr_access *access =
            cue->action == SR_CUE_SAMPLE ? NULL : find_access(outcome, first, sample, cue);
        if (access != NULL)
            digest = sr_mix(sr_mix(digest + access->address) + access->length);
    }
    return digest;
}

static void count_runs(struct checker *checker, uint64_t executions, const uint64_t *verdicts) {
    sr_findings_count(&checker->regression->findings, executions, verdicts);
    checker->check->counts.declined += verdicts[SR_DECLINED];
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        checker->check->counts.judged += verdicts[i];
}

static void measure_stored_run(struct checker *checker, const struct sr_trial *trial) {
    struct sr_check *check = checker->check;
    check->counts.samples = trial->outcome->samples;
    check->counts.reads = trial->outcome->accesses;
    /* A fuzzer's input is full of cues that never met a read. */
    if (checker->subject.origin == SR_FROM_TEXT) {
        check->missed_cues = trial->found ? 0 : trial->outcome->missed_cues;
        check->passes_recording =
            sr_case_passes_recording(&checker->subject.test_case, &checker->subject.timeline);
        check->cue_digest = digest_cues(&checker->subject.schedule, trial->outcome);
    }
}

static void note_stored_run(struct checker *checker, const struct sr_trial *trial) {
    if (!checker->on_other_build)
        measure_stored_run(checker, trial);
    count_runs(checker, 1, trial->verdicts);
    for (size_t i = 0; i < sr_trial_count(trial); i++) {
        struct sr_hit hit = sr_trial_hit(trial, i);
        hit.schedule = checker->on_other_build ? &checker->subject.schedule : NULL;
        take_in(checker, &hit);
    }
}

/* In runs of a quick profiler on a short program. Few reads can still copy or replay a great deal.
 */
static uint64_t measure_profiler_run(const struct sr_subject *subject,
                                     const struct sr_outcome *outcome) {
    enum { BYTES_PER_RUN = 1 << 20, STORES_PER_RUN = 20000 };
    return 1 + sr_bytes_copied(outcome) / BYTES_PER_RUN +
           (subject->fixed ? 0 : sr_timeline_end(&subject->timeline) / STORES_PER_RUN);
}

static void run_check(struct checker *checker, uint64_t effort) {
    struct sr_check *check = checker->check;
    struct sr_trial trial;
    /* A corpus entry's faults are a search's, so they are judged as in a search. */
    bool is_entry = checker->subject.origin == SR_FROM_FUZZER_INPUT &&
                    sr_is_corpus_entry_name(check->file->path);
    if (sr_subject_is_slow(&checker->subject))
        effort /= SR_PROFILER_WORK;
    struct sr_nearby nearby = {
        .subject = &checker->subject,
        .sandbox =
            sr_sandbox_new(&checker->subject, SR_RUN_TRACED | SR_RUN_KEEP_GOING | SR_RUN_COUNTED |
                                                  (is_entry ? 0 : SR_RUN_AS_STORED)),
        .work = checker->subject.origin == SR_FROM_FUZZER_INPUT ? effort / INPUT_EFFORT_DIVISOR
                                                                : effort,
        .cues_only = checker->on_other_build,
        .widely = checker->subject.origin == SR_FROM_TEXT,
        .context = checker,
        .on_finding = take_in,
    };
    bool ran = sr_sandbox_run(nearby.sandbox, NULL, &trial, &check->error);
    if (ran && checker->subject.setup->is_profiler)
        nearby.work /= measure_profiler_run(&checker->subject, trial.outcome);
    if (ran)
        note_stored_run(checker, &trial);
    if (!ran || (check->end == SR_CHECK_RAN && !sr_explore_nearby(&nearby, &trial, &check->error)))
        check->end = SR_CHECK_FAILED;
    if (check->end == SR_CHECK_RAN && nearby.overflowed) {
        check->end = SR_CHECK_FAILED;
        sr_fail(&check->error,
                "%s: a sample made more reads than can be followed, and was not raced: "
                "give --effort 0, and use fuzz",
                check->file->path);
    }
    count_runs(checker, nearby.executions, nearby.verdicts);
    sr_sandbox_free(nearby.sandbox);
}

/* Each series on which all of its steps can run. */
static void check_other_builds(struct checker *checker, uint64_t effort) {
    struct sr_subject *subject = &checker->subject;
    const struct sr_layout *own = subject->test_case.layout;
    struct sr_case written = {0};
    sr_case_copy(&written, &subject->test_case);
    checker->on_other_build = true;
    for (size_t i = 0;
         i < sr_layout_main_count() && checker->check->end == SR_CHECK_RAN && !sr_interrupted();
         i++) {
        written.layout = sr_layout_main(i);
        if (written.layout == own || !sr_setup_supports(subject->setup, written.layout) ||
            (subject->setup->is_profiler && sr_layout_same_series(written.layout, own)))
            continue;
        sr_subject_set_case(subject, &written);
        if (subject->making == SR_MADE && subject->test_case.steps.count == written.steps.count)
            run_check(checker, effort / OTHER_BUILD_EFFORT_DIVISOR);
    }
    sr_case_release(&written);
}

struct sr_check *sr_regress_check(struct sr_regression *regression,
                                  const struct sr_corpus_file *file, const struct sr_setup *setup,
                                  uint64_t effort) {
    struct sr_check *check = SR_PUSH(regression->checks);
    struct checker checker = {.regression = regression, .check = check, .subject.setup = setup};
    double start = sr_now();
    *check = (struct sr_check){.file = file};
    if (sr_subject_load(&checker.subject, file->path, &check->error)) {
        check->python = sr_layout_series(&checker.subject.timeline.layout);
        run_check(&checker, effort);
        if (checker.subject.file.all_builds && setup->python == NULL &&
            effort >=
                (setup->is_profiler ? PROFILER_OTHER_BUILD_EFFORT : OTHER_BUILD_EFFORT_DIVISOR))
            check_other_builds(&checker, effort);
    } else {
        check->end = checker.subject.unsupported ? SR_CHECK_SKIPPED : SR_CHECK_FAILED;
    }
    sr_subject_release(&checker.subject);
    check->seconds = sr_now() - start;
    check->interrupted = sr_interrupted();
    return check;
}

size_t sr_check_count(const struct sr_check *check, enum sr_finding_status status) {
    size_t count = 0;
    for (size_t i = 0; i < check->findings.count; i++)
        count += check->findings.items[i].status == status;
    return count;
}

void sr_check_counts_add(struct sr_check_counts *sum, const struct sr_check_counts *counts) {
    sum->samples += counts->samples;
    sum->reads += counts->reads;
    sum->judged += counts->judged;
    sum->declined += counts->declined;
}

void sr_regression_release(struct sr_regression *regression) {
    for (size_t i = 0; i < regression->checks.count; i++)
        SR_RELEASE(regression->checks.items[i].findings);
    SR_RELEASE(regression->checks);
    sr_findings_release(&regression->findings);
    sr_findings_release(&regression->saved);
}
