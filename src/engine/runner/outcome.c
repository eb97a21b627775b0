#include "engine/runner/outcome.h"

#include <string.h>

#include "base/random.h"

const char *const sr_class_names[SR_CLASS_COUNT] = {"reachable", "injected", "corrupt"};

struct sr_outcome *sr_outcome_new(void) {
    return sr_shared_new(sizeof(struct sr_outcome));
}

void sr_outcome_free(struct sr_outcome *outcome) {
    sr_shared_free(outcome, sizeof *outcome);
}

void sr_outcome_add_finding(struct sr_outcome *outcome, const struct sr_judgement *judgement,
                            struct sr_detail detail) {
    struct sr_finding *like = outcome->findings, *end = like + outcome->finding_count;
    if (outcome->finding_count >= SR_OUTCOME_FINDINGS / 4) /* the rest is for the reasons */
        detail.text[0] = '\0';
    while (like < end && (like->judgement.verdict != judgement->verdict ||
                          strcmp(like->judgement.reason, judgement->reason) != 0 ||
                          strcmp(like->detail.text, detail.text) != 0))
        like++;
    if (like == outcome->findings + SR_OUTCOME_FINDINGS)
        abort(); /* raise the limit: no finding may be dropped */
    if (like == end) {
        *like = (struct sr_finding){
            *judgement, outcome->samples, outcome->circumstances, outcome->needs, 0, detail};
        outcome->finding_count++;
    }
    like->count++;
}

void sr_outcome_add_failure(struct sr_outcome *outcome, enum sr_verdict verdict,
                            const char *reason) {
    outcome->verdicts[verdict]++;
    sr_outcome_add_finding(
        outcome,
        &(struct sr_judgement){verdict, SR_NO_INDEX, SR_NO_INDEX, SR_NO_INDEX, SR_NO_INDEX, reason},
        (struct sr_detail){""});
}

static uint64_t digest_text(uint64_t digest, const struct sr_answer *answer,
                            struct sr_answer_text text) {
    return sr_hash(digest, answer->text + text.offset, text.length);
}

void sr_outcome_summarise_answer(struct sr_outcome *outcome, bool with_digest) {
    const struct sr_answer *answer = &outcome->answer;
    uint64_t digest = sr_mix(outcome->digest + 1 + answer->partial);
    for (uint32_t i = 0; i < answer->stack_count; i++) {
        const struct sr_answer_stack *stack = &answer->stacks[i];
        uint32_t depth = 0;
        digest = sr_mix(digest ^ stack->id << 2 ^ (uint64_t)stack->cut << 1 ^ stack->declined);
        if (with_digest && stack->kind != SR_STRAND_THREAD)
            digest = digest_text(digest + stack->parent, answer, stack->name);
        for (uint32_t j = 0; j < stack->frame_count && !stack->declined; j++) {
            const struct sr_answer_frame *frame = &answer->frames[stack->first_frame + j];
            depth += !frame->native;
            if (with_digest)
                digest =
                    digest_text(digest_text(digest + (uint32_t)frame->line, answer, frame->name),
                                answer, frame->file);
        }
        outcome->deepest = SR_MAX(outcome->deepest, depth);
    }
    outcome->digest = with_digest ? digest : 0;
}

void sr_outcome_judge_text(struct sr_outcome *outcome, bool was_judged) {
    struct sr_judgement judgement;
    if (!sr_find_invalid_text(&outcome->answer, &judgement))
        return;
    for (uint32_t i = 0; i < outcome->finding_count; i++)
        if (outcome->findings[i].sample == outcome->samples &&
            strcmp(outcome->findings[i].judgement.reason, judgement.reason) == 0)
            return;
    outcome->verdicts[judgement.verdict] += !was_judged;
    sr_outcome_add_finding(outcome, &judgement, (struct sr_detail){""});
}

void sr_outcome_judge_error(struct sr_outcome *outcome, struct sr_error_tally *errors,
                            const char *wanted) {
    const char *message = outcome->answer.remark;
    struct sr_judgement judgement = {SR_DECLINED, SR_NO_INDEX, SR_NO_INDEX,
                                     SR_NO_INDEX, SR_NO_INDEX, "it gave the error"};
    if (errors != NULL)
        sr_error_tally_add(errors, message);
    if (wanted != NULL && sr_error_matches(message, wanted))
        sr_outcome_add_finding(outcome, &judgement, sr_detail_of(&judgement, &outcome->answer));
}
