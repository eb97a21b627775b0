#include "cli/explain.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/death_summary.h"
#include "engine/case/cues.h"
#include "layout/catalog.h"
#include "report/cause.h"
#include "report/terminal.h"
#include "run/isolate/stop.h"
#include "run/subject/work.h"

enum {
    EXPERIMENT_WORK = 2 * SR_SPIN_WORK, /* for one story */
    PROFILER_EXPERIMENTS = 60,
    SHOWN_CALLERS = 2,
};

struct experimenter {
    struct sr_subject *subject;
    struct sr_sandbox *sandbox;
    uint64_t work;
};

static const struct sr_outcome *run_experiment(void *context,
                                               const struct sr_experiment *experiment, bool *died) {
    struct experimenter *experimenter = context;
    const struct sr_subject *subject = experimenter->subject;
    struct sr_cue sample = {SR_CUE_SAMPLE,
                            .instant = experiment->still != NULL ? *experiment->still : 0};
    struct sr_case variant = {0};
    struct sr_trial trial;
    struct sr_error ignored;
    if (experimenter->work >= EXPERIMENT_WORK || sr_interrupted())
        return NULL;
    if (experiment->still != NULL)
        sr_case_with_schedule(&variant, &subject->test_case, &subject->timeline,
                              &(struct sr_schedule){{&sample, 1, 1}});
    sr_sandbox_experiment(experimenter->sandbox, experiment->sample, experiment->patch);
    bool ran = sr_sandbox_run(experimenter->sandbox, experiment->still != NULL ? &variant : NULL,
                              &trial, &ignored);
    sr_case_release(&variant);
    experimenter->work += trial.work + sr_work_of_timeline(&subject->timeline);
    if (subject->setup->is_profiler)
        experimenter->work += EXPERIMENT_WORK / PROFILER_EXPERIMENTS;
    *died = trial.died;
    return ran ? trial.outcome : NULL;
}

/* `index` is that of the trial's finding to tell. */
static void tell_trial(struct sr_story *story, struct sr_subject *subject, const char *path,
                       const struct sr_trial *trial, size_t index) {
    struct sr_text summary = {0};
    struct experimenter experimenter = {subject, sr_sandbox_new(subject, SR_RUN_AS_STORED), 0};
    struct sr_story_source source = {.title = path,
                                     .timeline = &subject->timeline,
                                     .test_case = &subject->test_case,
                                     .adapter = subject->setup->adapter,
                                     .outcome = trial->outcome,
                                     .finding = (uint32_t)index,
                                     .experiment = run_experiment,
                                     .context = &experimenter};
    if (trial->died && index == trial->outcome->finding_count) {
        sr_summarise_death(&summary, trial);
        source.death = trial->death.verdict;
        source.death_reason = trial->death.reason;
        source.death_summary = sr_text_string(&summary);
    }
    sr_story_tell(story, &source);
    if (subject->target != NULL)
        sr_text_printf(&story->title, " (an input of the %s target)", subject->target);
    sr_sandbox_free(experimenter.sandbox);
    sr_text_release(&summary);
}

static void set_site(struct sr_story *story, const char *label, const struct sr_crash *calls) {
    struct sr_text line = {0};
    size_t first = 0; /* the optimiser leaves some code with no line */
    while (first < calls->frame_count && calls->frames[first].line == 0)
        first++;
    if (first == calls->frame_count)
        return;
    story->site = calls->frames[first];
    for (size_t i = first; i < SR_MIN(calls->frame_count, first + 1 + SHOWN_CALLERS); i++) {
        sr_text_clear(&line);
        sr_text_printf(&line, "%s ", i == first ? label : "    called from");
        sr_crash_frame_describe(&calls->frames[i], &line);
        sr_text_append_printable(&story->site_lines, sr_text_slice(&line));
        sr_text_printf(&story->site_lines, "\n");
    }
    sr_text_release(&line);
}

/* Where it crashed, or made the marked read. If that read is only a guess, where it reported the
 * wrong frame. This takes one more run, which looks at the unwinder's calls. */
static void find_site(struct sr_story *story, struct sr_subject *subject,
                      const struct sr_trial *told) {
    const struct sr_crash *crash = story->verdict == SR_CRASH ? told->crash : NULL;
    uint32_t last = told->outcome->samples;
    bool by_report = !story->proven && story->wrong_frame != SR_NO_INDEX;
    if (crash != NULL && !crash->in_harness) {
        set_site(story, "It crashed in", crash);
        return;
    }
    struct sr_call_stacks *stacks =
        by_report ? sr_call_stacks_new(last, 0, story->wrong_frame)
                  : sr_call_stacks_new(story->guilty_sample, story->guilty_nth, SR_NO_INDEX);
    struct sr_sandbox *sandbox = sr_sandbox_new(subject, SR_RUN_TRACED | SR_RUN_AS_STORED);
    struct sr_crash calls = crash != NULL ? *crash : (struct sr_crash){0};
    struct sr_trial trial;
    struct sr_error ignored;
    sr_sandbox_watch_calls(sandbox, stacks);
    sr_sandbox_experiment(sandbox, last, NULL);
    if (sr_sandbox_run(sandbox, NULL, &trial, &ignored) &&
        (crash != NULL || sr_call_stacks_name(stacks, &calls))) {
        sr_call_stacks_skip_wrappers(stacks, &calls);
        set_site(story,
                 crash != NULL ? "It crashed in"
                 : by_report   ? "The wrong frame was reported in"
                               : "The marked read was made in",
                 &calls);
    }
    sr_sandbox_free(sandbox);
    sr_call_stacks_free(stacks);
}

/* By experiment: the release is the cause only if the case is clean with the adapter's own offsets.
 * The cached chunk stays as it is, since it changes what the interpreter does. */
static void blame_release(struct sr_story *story, const struct sr_subject *subject) {
    const struct sr_layout *layout = &subject->timeline.layout;
    uint32_t built_for = subject->setup->adapter->built_for;
    const struct sr_layout *own = sr_layout_nearest(built_for, layout->free_threaded);
    if (own == NULL || !sr_layout_same_series(own, layout) || subject->fixed ||
        subject->test_case.real || memcmp(own->at, layout->at, sizeof own->at) == 0)
        return;
    struct sr_subject moved = {0};
    struct sr_trial trial;
    struct sr_error ignored;
    sr_subject_borrow(&moved, subject);
    struct sr_layout offsets = *own;
    offsets.at[SR_THREAD_CACHED_CHUNK] = layout->at[SR_THREAD_CACHED_CHUNK];
    offsets.at[SR_THREAD_SIZE] = SR_MAX(own->at[SR_THREAD_SIZE], layout->at[SR_THREAD_SIZE]);
    moved.test_case.layout = &offsets;
    sr_subject_set_case(&moved, &moved.test_case);
    struct sr_sandbox *sandbox = sr_sandbox_new(&moved, SR_RUN_AS_STORED);
    if (sr_sandbox_run(sandbox, NULL, &trial, &ignored) && !trial.found) {
        sr_say_release_cause(&story->cause, built_for, own, layout);
        story->proven = true;
    }
    sr_sandbox_free(sandbox);
    sr_subject_release(&moved);
}

static void explain_trial(struct sr_story *story, struct sr_subject *subject, const char *path,
                          const struct sr_trial *trial, size_t index) {
    tell_trial(story, subject, path, trial, index);
    if (trial->found && !subject->setup->is_profiler)
        find_site(story, subject, trial);
    if (trial->found && subject->setup->adapter->built_for != 0)
        blame_release(story, subject);
}

static void note_story(struct sr_found *found, const struct sr_story *story) {
    found->site = story->site;
    found->proven = story->proven;
    found->field = story->field;
    sr_text_clear(&found->cause);
    sr_text_printf(&found->cause, "%s", sr_text_string(&story->cause));
}

bool sr_explain(struct sr_subject *subject, const char *path, struct sr_findings *findings,
                struct sr_story *story, struct sr_error *error) {
    struct sr_sandbox *sandbox = sr_sandbox_new(subject, SR_RUN_TRACED | SR_RUN_AS_STORED);
    struct sr_trial trial;
    bool ran = sr_sandbox_run(sandbox, NULL, &trial, error);
    if (ran)
        explain_trial(story, subject, path, &trial, 0);
    if (ran && findings != NULL) {
        sr_findings_count(findings, 1, trial.verdicts);
        if (trial.found) {
            struct sr_hit hit = sr_trial_hit(&trial, 0);
            note_story(sr_findings_note(findings, subject, &hit, path), story);
        }
    }
    sr_sandbox_free(sandbox);
    return ran;
}

/* Runs the sandbox's own case. False if that does not give the finding. */
static bool run_to_finding(struct sr_sandbox *sandbox, const struct sr_identity *identity,
                           struct sr_trial *trial, size_t *index) {
    struct sr_error ignored;
    if (!sr_sandbox_run(sandbox, NULL, trial, &ignored))
        return false;
    for (*index = 0; *index < sr_trial_count(trial); ++*index) {
        struct sr_hit hit = sr_trial_hit(trial, *index);
        if (sr_identity_equal(&hit.identity, identity) ||
            sr_identity_same_stray_access(&hit.identity, identity))
            return true;
    }
    return false;
}

bool sr_explain_found(struct sr_subject *subject, struct sr_found *found, struct sr_story *story) {
    struct sr_sandbox *sandbox =
        sr_sandbox_new(subject, SR_RUN_TRACED | SR_RUN_AS_STORED | SR_RUN_KEEP_GOING);
    struct sr_trial trial;
    size_t index = 0;
    bool recurs = run_to_finding(sandbox, &found->identity, &trial, &index);
    /* A story ends with the sample that has its finding. */
    if (recurs && index < trial.outcome->finding_count &&
        trial.outcome->findings[index].sample < trial.outcome->samples) {
        sr_sandbox_experiment(sandbox, trial.outcome->findings[index].sample, NULL);
        recurs = run_to_finding(sandbox, &found->identity, &trial, &index);
    }
    if (recurs) {
        explain_trial(story, subject, sr_text_string(&found->path), &trial, index);
        note_story(found, story);
    }
    sr_sandbox_free(sandbox);
    return recurs;
}

void sr_locate_cause(struct sr_subject *subject, struct sr_cause *cause) {
    struct sr_found found = {.identity = cause->identity};
    struct sr_story story;
    /* A profiler's story takes seconds, and names no function. */
    if (subject->setup->is_profiler || sr_interrupted() ||
        !sr_explain_found(subject, &found, &story))
        return;
    sr_cause_set_function(cause, found.site.function);
    if (found.field != SR_NO_FIELD)
        (void)snprintf(cause->field, sizeof cause->field, "%s", sr_fields[found.field].name);
    sr_story_release(&story);
    sr_found_release(&found);
}

void sr_print_story(const struct sr_story *story) {
    const char *terminal = getenv("TERM");
    const char *no_colour = getenv("NO_COLOR");
    bool colour = isatty(STDOUT_FILENO) && terminal != NULL && strcmp(terminal, "dumb") != 0 &&
                  (no_colour == NULL || no_colour[0] == '\0');
    struct sr_text text = {0};
    sr_story_write_text(story, colour, &text);
    fputs(sr_text_string(&text), stdout);
    sr_text_release(&text);
}
