#include "report/story.h"

#include "engine/case/cues.h"
#include "engine/oracle/stitch.h"
#include "report/actions.h"
#include "report/cause.h"
#include "report/stacks.h"
#include "report/story_lines.h"
#include "run/identity/identity.h"

/* The answer in the outcome is the last sample's, so only a finding there can be shown. */
static struct sr_judgement find_judgement(const struct sr_story_source *source) {
    const struct sr_outcome *outcome = source->outcome;
    struct sr_judgement judgement = {source->death, SR_NO_INDEX, SR_NO_INDEX,
                                     SR_NO_INDEX,   SR_NO_INDEX, source->death_reason};
    if (source->death != SR_EXACT)
        return judgement;
    if (source->finding >= outcome->finding_count)
        return judgement;
    const struct sr_finding *finding = &outcome->findings[source->finding];
    if (finding->sample == outcome->samples)
        return finding->judgement;
    judgement.verdict = finding->judgement.verdict;
    judgement.reason = finding->judgement.reason;
    return judgement;
}

/* With its detail, as a search lists it. */
static void say_reason(struct sr_text *text, const struct sr_story_source *source,
                       const struct sr_judgement *judgement) {
    if (source->death != SR_EXACT || source->finding >= source->outcome->finding_count) {
        sr_text_append_printable(text, sr_slice_of(judgement->reason));
        return;
    }
    struct sr_identity listed = sr_identity_of_finding(&source->outcome->findings[source->finding]);
    sr_text_append_printable(text, sr_slice_of(listed.reason));
}

/* A crash or a hang is judged on no strand. The one that raced is the one worth showing. */
static void choose_strand(struct sr_judgement *judgement, const struct sr_story_source *source,
                          const struct sr_blame *blame) {
    const struct sr_timeline *timeline = source->timeline;
    if (blame->event != SR_NO_INDEX)
        judgement->strand = timeline->events.items[blame->event].strand;
    if (judgement->strand == SR_NO_INDEX && timeline->truth.strands.count == 1)
        judgement->strand = 0;
    if (judgement->strand != SR_NO_INDEX)
        judgement->true_leaf = sr_leaf_at(&timeline->truth.strands.items[judgement->strand],
                                          source->outcome->circumstances.window.last);
}

static void tell_setting(struct sr_text *text, const struct sr_story_source *source) {
    const struct sr_timeline *timeline = source->timeline;
    sr_text_printf(text, "Python %s, unwinder ", sr_layout_release(&timeline->layout).text);
    sr_say_text(text, sr_slice_of(source->adapter->name));
    if (timeline->corrupt)
        sr_text_printf(text, ". Corrupt: the case overwrites memory, so only safety is judged.");
    else if (source->outcome->needs == SR_INJECTED)
        sr_text_printf(text, ". Injected: the case fails a read that Linux would serve.");
    else if (timeline->recording != NULL)
        sr_text_printf(text, ". Reachable: recorded from a real interpreter.");
    else
        sr_text_printf(text, ". Reachable: nothing is corrupted.");
}

void sr_story_copy_lines(struct sr_text *text, struct sr_slice untrusted) {
    struct sr_lines lines = sr_lines_of(untrusted);
    for (struct sr_slice line; sr_lines_next(&lines, &line);) {
        sr_text_append_printable(text, line);
        sr_text_printf(text, "\n");
    }
}

static void tell_finding(struct sr_story *story, struct sr_target_view *view,
                         const struct sr_moments *moments, struct sr_judgement judgement) {
    const struct sr_story_source *source = view->source;
    struct sr_blame blame = sr_blame_find(view, moments, &judgement);
    const struct sr_answer *answer = &source->outcome->answer;
    const struct sr_answer_frame *wrong = sr_judged_frame(answer, &judgement);
    if (judgement.verdict != SR_BLOAT || blame.read != NULL)
        sr_say_cause(view, &story->cause, moments, &blame);
    story->proven = blame.proven;
    story->field = sr_guilty_field(view, moments, &blame);
    story->wrong_frame = wrong != NULL ? (uint32_t)(wrong - answer->frames) : SR_NO_INDEX;
    if (blame.read != NULL) {
        story->guilty_sample = blame.read->access->sample;
        story->guilty_nth = blame.read->access->nth;
    }
    if (judgement.reason != NULL)
        say_reason(&story->reason, source, &judgement);
    sr_story_lines_tell(story, view, moments, &blame);
    if (judgement.verdict == SR_CRASH || judgement.verdict == SR_HANG)
        choose_strand(&judgement, source, &blame);
    if (!source->timeline->corrupt || judgement.stack != SR_NO_INDEX)
        sr_stacks_tell(story, view, &judgement);
    if (source->death_summary != NULL)
        sr_story_copy_lines(&story->error_output, sr_slice_of(source->death_summary));
    sr_story_copy_lines(&story->error_output, sr_slice_of(source->outcome->answer.remark));
}

static void tell_why_clean(struct sr_story *story, const struct sr_story_source *source) {
    const struct sr_outcome *outcome = source->outcome;
    struct sr_text *text = &story->reason;
    bool late =
        source->test_case != NULL && sr_case_passes_recording(source->test_case, source->timeline);
    story->drifted = late || outcome->missed_cues > 0;
    sr_text_printf(text, "no finding in ");
    sr_say_count(text, outcome->samples, "sample");
    if (late) {
        sr_text_printf(text, ", but a step names a store past the recording's end: try explore");
    } else if (outcome->missed_cues > 0) {
        sr_text_printf(text, ", but ");
        sr_say_count(text, outcome->missed_cues, "schedule step");
        sr_text_printf(text, " named a read that never came: try explore");
    }
}

static void tell_story(struct sr_story *story, const struct sr_story_source *source) {
    struct sr_judgement judgement = find_judgement(source);
    struct sr_moments moments = {0};
    struct sr_target_view view;
    *story =
        (struct sr_story){.finding = judgement.verdict != SR_EXACT, .verdict = judgement.verdict};
    sr_text_append_printable(&story->title, sr_slice_of(source->title));
    tell_setting(&story->setting, source);
    sr_moments_gather(&moments, source);
    sr_target_view_open(&view, source);
    if (story->finding) {
        tell_finding(story, &view, &moments, judgement);
    } else {
        tell_why_clean(story, source);
        sr_story_lines_tell(story, &view, &moments, &(struct sr_blame){.event = SR_NO_INDEX});
    }
    sr_target_view_close(&view);
    SR_RELEASE(moments.list);
}

/* The story is told against the truth that the last sample was judged by. */
void sr_story_tell(struct sr_story *story, const struct sr_story_source *source) {
    struct sr_story_source judged = *source;
    struct sr_adapter adapter = *source->adapter;
    struct sr_timeline timeline = *source->timeline;
    struct sr_stitcher stitcher = {0};
    adapter.dialect = sr_adapter_dialect(&adapter);
    judged.adapter = &adapter;
    if ((adapter.dialect.shows & SR_STITCHES_TASKS) &&
        sr_stitch(&stitcher, source->timeline, source->outcome->circumstances.window) != NULL) {
        timeline.truth = stitcher.truth;
        judged.timeline = &timeline;
    }
    tell_story(story, &judged);
    sr_stitcher_release(&stitcher);
}

void sr_story_release(struct sr_story *story) {
    for (size_t i = 0; i < story->lines.count; i++) {
        sr_text_release(&story->lines.items[i].label);
        sr_text_release(&story->lines.items[i].text);
        sr_text_release(&story->lines.items[i].detail);
    }
    for (size_t i = 0; i < story->rows.count; i++) {
        sr_text_release(&story->rows.items[i].truth);
        sr_text_release(&story->rows.items[i].reported);
    }
    SR_RELEASE(story->lines);
    SR_RELEASE(story->rows);
    struct sr_text *texts[] = {&story->title,        &story->reason,     &story->setting,
                               &story->cause,        &story->strand,     &story->history,
                               &story->error_output, &story->site_lines, &story->notes,
                               &story->case_text,    &story->program};
    for (size_t i = 0; i < SR_COUNT_OF(texts); i++)
        sr_text_release(texts[i]);
}
