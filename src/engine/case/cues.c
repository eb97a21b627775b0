#include "engine/case/cues.h"

static bool is_schedule_step(const struct sr_step *step) {
    return sr_ops[step->op].role == SR_ROLE_SCHEDULE;
}

static sr_instant start_of(const struct sr_timeline *timeline, size_t step) {
    if (timeline->step_starts.count == 0)
        return timeline->start;
    return step < timeline->step_starts.count ? timeline->step_starts.items[step]
                                              : sr_timeline_end(timeline);
}

static sr_instant end_of(const struct sr_timeline *timeline, size_t step) {
    return step + 1 < timeline->step_starts.count ? start_of(timeline, step + 1)
                                                  : sr_timeline_end(timeline);
}

static struct sr_cue cue_of(const struct sr_step *step, struct sr_period next_step) {
    const uint64_t *operands = step->operands;
    struct sr_cue cue = {.action = SR_CUE_SAMPLE};
    uint64_t stores = 0;
    if (step->op != SR_OP_SAMPLE) { /* the others name their read alike */
        cue.nth = (uint32_t)operands[SR_ADVANCE_READ];
        cue.kind = (enum sr_kind)operands[SR_ADVANCE_OF];
    }
    switch (step->op) {
    case SR_OP_ADVANCE:
        cue.action = SR_CUE_ADVANCE;
        cue.bytes = (uint32_t)operands[SR_ADVANCE_BYTE];
        stores = operands[SR_ADVANCE_STORES];
        break;
    case SR_OP_FAIL:
        cue.action = SR_CUE_FAIL;
        break;
    case SR_OP_KILL:
        cue.action = SR_CUE_KILL;
        break;
    case SR_OP_CUT:
        cue.action = SR_CUE_CUT;
        cue.bytes = (uint32_t)operands[SR_CUT_BYTES];
        break;
    default:
        stores = operands[SR_SAMPLE_STORES];
        cue.repeats = (uint32_t)operands[SR_SAMPLE_REPEATS];
    }
    cue.instant = (sr_instant)SR_MIN(next_step.first + stores, next_step.last);
    return cue;
}

void sr_schedule_from_case(struct sr_schedule *schedule, const struct sr_case *test_case,
                           const struct sr_timeline *timeline) {
    const struct sr_step *steps = test_case->steps.items;
    size_t next = 0;
    schedule->cues.count = 0;
    for (size_t i = 0; i < test_case->steps.count; i++) {
        if (!is_schedule_step(&steps[i]))
            continue;
        next = SR_MAX(next, i);
        while (next < test_case->steps.count && is_schedule_step(&steps[next]))
            next++;
        struct sr_period next_step = {start_of(timeline, next), end_of(timeline, next)};
        *SR_PUSH(schedule->cues) = cue_of(&steps[i], next_step);
    }
}

bool sr_case_passes_recording(const struct sr_case *test_case, const struct sr_timeline *timeline) {
    struct sr_period unbounded = {timeline->start, SR_FOREVER};
    for (size_t i = 0;
         timeline->recording != NULL && !test_case->real && i < test_case->steps.count; i++)
        if (cue_of(&test_case->steps.items[i], unbounded).instant > sr_timeline_end(timeline))
            return true;
    return false;
}

static struct sr_step step_of(const struct sr_cue *cue, sr_instant next_step_start) {
    uint64_t stores = cue->instant > next_step_start ? cue->instant - next_step_start : 0;
    switch (cue->action) {
    case SR_CUE_ADVANCE:
        return (struct sr_step){SR_OP_ADVANCE, 0, {cue->nth, cue->kind, stores, cue->bytes}};
    case SR_CUE_FAIL:
        return (struct sr_step){SR_OP_FAIL, 0, {cue->nth, cue->kind}};
    case SR_CUE_KILL:
        return (struct sr_step){SR_OP_KILL, 0, {cue->nth, cue->kind}};
    case SR_CUE_CUT:
        return (struct sr_step){SR_OP_CUT, 0, {cue->nth, cue->kind, cue->bytes}};
    default:
        return (struct sr_step){SR_OP_SAMPLE, 0, {stores, cue->repeats}};
    }
}

void sr_case_with_schedule(struct sr_case *result, const struct sr_case *test_case,
                           const struct sr_timeline *timeline, const struct sr_schedule *schedule) {
    const struct sr_cue *cues = schedule->cues.items;
    size_t placed = 0;
    result->layout = test_case->layout;
    result->real = test_case->real;
    result->steps.count = 0;
    for (size_t i = 0; i < test_case->steps.count; i++) {
        if (is_schedule_step(&test_case->steps.items[i]))
            continue;
        for (; placed < schedule->cues.count && cues[placed].instant < end_of(timeline, i);
             placed++)
            *SR_PUSH(result->steps) = step_of(&cues[placed], start_of(timeline, i));
        *SR_PUSH(result->steps) = test_case->steps.items[i];
    }
    for (; placed < schedule->cues.count; placed++)
        *SR_PUSH(result->steps) =
            step_of(&cues[placed], start_of(timeline, test_case->steps.count));
}
