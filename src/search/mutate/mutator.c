#include "search/mutate/mutator.h"

#include "layout/catalog.h"
#include "search/mutate/schedule_changes.h"
#include "search/mutate/step_sequences.h"

/* A case that costs N times this stays as large only once in N mutations. So large cases are
 * tried, yet cannot take over the time. A few calls and two samples cost about this much. */
enum { FAIR_COST = 700, LARGE_COST = 5 * FAIR_COST, FAIR_STEPS = 16 };

/* Above this, a count or a size is taken to be what makes a case costly. */
enum { MODEST_COUNT = 8, MODEST_BYTES = 64 };

/* The end is preferred: a step there disturbs nothing that already works. */
static size_t pick_place(struct sr_draft *draft) {
    return sr_one_in(&draft->random, 3) ? draft->count : sr_draft_place(draft, 0, draft->count);
}

static void add_steps(struct sr_draft *draft) {
    size_t at = pick_place(draft);
    sr_sequence_add_steps(draft, at, sr_draft_pick_length(draft));
}

static void remove_steps(struct sr_draft *draft) {
    size_t at = sr_draft_pick_step(draft);
    for (size_t left = sr_draft_pick_length(draft); left > 0 && at < draft->count; left--)
        sr_draft_remove(draft, at);
}

static void copy_steps(struct sr_draft *draft) {
    size_t from = sr_draft_pick_step(draft);
    size_t length = sr_draft_pick_length(draft);
    length = SR_MIN(length, draft->count - from);
    size_t at = sr_draft_place(draft, from + length, draft->count);
    for (size_t i = 0; i < length; i++)
        sr_draft_insert(draft, SR_MIN(at + i, draft->count), draft->steps[from + i].step);
}

static void move_step(struct sr_draft *draft) {
    if (draft->count == 0)
        return;
    size_t from = sr_draft_pick_step(draft), reach = sr_draft_pick_length(draft);
    struct sr_draft_step moved = draft->steps[from];
    sr_draft_remove(draft, from);
    size_t to = sr_draft_place(draft, from - SR_MIN(reach, from), from + reach);
    sr_draft_insert(draft, to, moved.step);
    draft->steps[to] = moved;
}

static void change_operand(struct sr_draft *draft) {
    if (draft->count == 0)
        return;
    struct sr_step *step = &draft->steps[sr_draft_pick_step(draft)].step;
    const struct sr_operand_info *operands = sr_ops[step->op].operands;
    size_t count = 0;
    while (operands[count].key != NULL)
        count++;
    if (count == 0)
        return;
    size_t index = sr_random_below(&draft->random, count);
    uint64_t *value = &step->operands[index];
    if (*value != operands[index].min && sr_one_in(&draft->random, 4))
        *value = operands[index].min;
    else if (operands[index].word == NULL && sr_one_in(&draft->random, 2))
        *value = sr_operand_nudge(&draft->random, &operands[index], *value);
    else
        *value = sr_draft_operand(draft, &operands[index]);
}

static void add_corruption(struct sr_draft *draft) {
    struct sr_step corruption = sr_draft_corruption(draft);
    sr_draft_insert(draft, sr_draft_next_sample(draft, pick_place(draft)), corruption);
}

/* One more sample costs far less than one more run. */
static void corrupt_in_turn(struct sr_draft *draft) {
    size_t at = sr_draft_next_sample(draft, pick_place(draft));
    for (uint64_t left = 2 + sr_random_below(&draft->random, 5); left > 0; left--) {
        sr_draft_insert(draft, at, sr_step_of(SR_OP_SAMPLE));
        sr_draft_insert(draft, at, sr_draft_corruption(draft));
    }
}

/* A structure goes bad between two reads of it, or is bad at first and then mends. */
static void corrupt_between_reads(struct sr_draft *draft) {
    struct sr_step change = sr_draft_corruption(draft), cue = sr_step_of(SR_OP_ADVANCE);
    uint64_t subject = change.operands[0];
    size_t sample = sr_draft_pick_sample(draft);
    sr_draft_aim_read(draft, sample,
                      change.op == SR_OP_POKE ? sr_fields[subject].kind : (enum sr_kind)subject,
                      &cue);
    sr_draft_insert(draft, sample + 1, cue);
    sr_draft_insert(draft, sample + 1, change);
    if (change.op != SR_OP_POKE || sr_one_in(&draft->random, 2))
        return;
    if (change.operands[SR_POKE_BASE] == SR_BASE_OLD)
        change.operands[SR_POKE_ADD] = 0 - change.operands[SR_POKE_ADD];
    else
        change.operands[SR_POKE_ADD] =
            sr_draft_operand(draft, &sr_ops[SR_OP_POKE].operands[SR_POKE_ADD]);
    sr_draft_insert(draft, sample, change);
}

static void deepen(struct sr_draft *draft) {
    size_t at = sr_draft_next_sample(draft, pick_place(draft));
    sr_sequence_deepen(draft, at, sr_draft_pick_length(draft));
}

/* The target comes back to nearly the same state: before the next sample, or during this one. */
static void repeat_after(struct sr_draft *draft, size_t sample) {
    size_t end = sr_sequence_repeat_differently(draft, sample + 1);
    switch (sr_random_below(&draft->random, 4)) {
    case 0:
        sr_draft_insert_cue(draft, sample, end, SR_OP_ADVANCE);
        break;
    case 1: /* a read that falls short leaves the last sample's bytes in its buffer */
        sr_draft_insert(draft, end, sr_step_of(SR_OP_SAMPLE));
        if (draft->judges_faults)
            sr_draft_insert_cue(draft, sample, end + 1, sr_draft_pick_failure(draft));
        else
            sr_draft_insert_cue(
                draft, sample, sr_sequence_repeat_differently(draft, SR_MIN(end + 1, draft->count)),
                SR_OP_ADVANCE);
        break;
    default:
        if (end < draft->count)
            sr_draft_insert(draft, end, sr_step_of(SR_OP_SAMPLE));
    }
}

/* What followed the sample seldom fits any more, and mostly goes. */
static void repeat_differently(struct sr_draft *draft) {
    size_t sample = sr_draft_pick_sample(draft);
    if (!sr_one_in(&draft->random, 4))
        draft->count = sample + 1;
    repeat_after(draft, sample);
}

static void vary_process(struct sr_draft *draft) {
    if (draft->count > 0 && sr_draft_op(draft, 0) == SR_OP_PROCESS)
        sr_draft_remove(draft, 0);
    sr_draft_insert(draft, 0, sr_draft_step(draft, SR_OP_PROCESS));
}

static void widen(struct sr_draft *draft) {
    size_t at = sr_one_in(&draft->random, 2) ? sr_draft_next_sample(draft, pick_place(draft))
                                             : pick_place(draft);
    sr_sequence_widen(draft, at);
}

static void start_stacks(struct sr_draft *draft) {
    struct sr_random *random = &draft->random;
    draft->count = 0;
    sr_draft_choose_mix(draft);
    if (sr_one_in(random, 4))
        vary_process(draft);
    for (size_t left = sr_draft_pick_length(draft); left > 0; left--) {
        if (sr_draft_mixes(draft, SR_OP_THREAD))
            sr_draft_insert(draft, draft->count, sr_draft_step(draft, SR_OP_THREAD));
        sr_sequence_deepen(draft, draft->count, 1 + sr_random_below(random, 4));
        sr_sequence_add_steps(draft, draft->count, sr_random_small(random));
    }
}

/* Each sample leaves something in the caches and buffers for the next, and many are raced. */
static void repeat_many_times(struct sr_draft *draft) {
    struct sr_random *random = &draft->random;
    start_stacks(draft);
    for (uint64_t left = 4 + sr_random_below(random, 6);
         left > 0 && draft->count < SR_FUZZ_STEPS - 16; left--) {
        size_t sample = draft->count;
        sr_draft_insert(draft, sample, sr_step_of(SR_OP_SAMPLE));
        size_t end = sr_sequence_repeat_differently(draft, sample + 1);
        if (sr_one_in(random, 2))
            sr_draft_insert_cue(draft, sample, end, SR_OP_ADVANCE);
    }
}

static void start_afresh(struct sr_draft *draft) {
    struct sr_random *random = &draft->random;
    start_stacks(draft);
    sr_draft_insert(draft, draft->count, sr_step_of(SR_OP_SAMPLE));
    if (sr_one_in(random, 2))
        repeat_after(draft, draft->count - 1);
    else
        sr_sequence_add_steps(draft, draft->count, 2 * sr_draft_pick_length(draft));
}

static const struct {
    void (*apply)(struct sr_draft *draft);
    unsigned weight, fixed_weight; /* in a program, and on a fixed timeline */
    bool corrupts;
} changes[] = {
    {add_steps, 16, 0, false},
    {remove_steps, 12, 6, false},
    {copy_steps, 4, 0, false},
    {move_step, 4, 0, false},
    {change_operand, 14, 4, false},
    {sr_change_add_sample, 8, 6, false},
    {sr_change_sample_amid_step, 6, 14, false},
    {sr_change_sample_through_step, 3, 0, false},
    {sr_change_add_advance, 14, 20, false},
    {sr_change_add_fault, 5, 2, false},
    {sr_change_aim_cue_again, 8, 16, false},
    {sr_change_warm_earlier, 0, 8, false},
    {start_afresh, 4, 0, false},
    {repeat_many_times, 10, 0, false},
    {deepen, 6, 0, false},
    {widen, 4, 0, false},
    {vary_process, 2, 0, false},
    {repeat_differently, 16, 0, false},
    {add_corruption, 30, 0, true},
    {corrupt_in_turn, 30, 0, true},
    {corrupt_between_reads, 20, 0, true},
};

static unsigned weight_of(size_t change, const struct sr_draft *draft) {
    if (draft->fixed != NULL)
        return changes[change].fixed_weight;
    if (!changes[change].corrupts)
        return changes[change].weight;
    return draft->target->kinds == 0
               ? 0
               : 2 * changes[change].weight / (SR_MAX(draft->target->share, 1) + 1);
}

static void apply_one_change(struct sr_draft *draft) {
    unsigned total = 0;
    for (size_t i = 0; i < SR_COUNT_OF(changes); i++)
        total += weight_of(i, draft);
    uint64_t ticket = sr_random_below(&draft->random, total);
    size_t chosen = 0;
    for (; ticket >= weight_of(chosen, draft); chosen++)
        ticket -= weight_of(chosen, draft);
    changes[chosen].apply(draft);
}

static bool lower_operand(struct sr_draft *draft, const struct sr_operand_info *info,
                          uint64_t *value) {
    bool is_size = info->scale == SR_SCALE_BYTES;
    uint64_t modest = is_size ? MODEST_BYTES : MODEST_COUNT;
    /* A large size is cheap beside a large count, so it is mostly spared. */
    if (info->scale == SR_SCALE_CHOICE || info->scale == SR_SCALE_NUMBER || *value <= modest ||
        (is_size && !sr_one_in(&draft->random, 3)))
        return false;
    *value = info->min + sr_random_below(&draft->random, modest / 2);
    return true;
}

static bool lower_operands(struct sr_draft *draft) {
    bool lowered = false;
    for (size_t i = 0; i < draft->count; i++) {
        struct sr_step *step = &draft->steps[i].step;
        const struct sr_op_info *op = &sr_ops[step->op];
        if (step->op == SR_OP_SAMPLE)
            step->operands[SR_SAMPLE_REPEATS] = 0;
        if (op->role != SR_ROLE_PROGRAM)
            continue;
        for (size_t j = op->names_subject; op->operands[j].key != NULL; j++)
            lowered |= lower_operand(draft, &op->operands[j], &step->operands[j]);
    }
    return lowered;
}

static void make_cheaper(struct sr_draft *draft) {
    if (draft->stats->cost > LARGE_COST && lower_operands(draft))
        return;
    /* Samples cost the most, and the program stays whole without them. */
    for (size_t i = sr_draft_next_sample(draft, 0); i < draft->count;
         i = sr_draft_next_sample(draft, i)) {
        if (sr_one_in(&draft->random, 2))
            sr_draft_remove_sample(draft, i);
        else
            i++;
    }
    if (sr_one_in(&draft->random, 2))
        draft->count -= sr_random_below(&draft->random, draft->count / 2);
}

/* A cue is idle before the first sample, and if its read never came. */
static bool is_idle_cue(const struct sr_step *step, const struct sr_run_stats *stats,
                        size_t samples) {
    if (sr_ops[step->op].role != SR_ROLE_SCHEDULE || step->op == SR_OP_SAMPLE)
        return false;
    if (samples == 0)
        return true;
    return samples < stats->sample_count &&
           stats->reads[samples - 1][step->operands[SR_ADVANCE_OF]] <
               step->operands[SR_ADVANCE_READ];
}

static void choose_build(struct sr_draft *draft, const struct sr_mutation *mutation) {
    if (mutation->setup->python != NULL) {
        draft->layout = mutation->setup->python;
        return;
    }
    if (sr_one_in(&draft->random, 12))
        draft->layout = NULL;
    while (draft->layout == NULL || !sr_setup_supports(mutation->setup, draft->layout))
        /* Most layouts are of older patch releases, which differ from the main builds in little. */
        draft->layout =
            sr_one_in(&draft->random, 4)
                ? sr_layout_builtin(sr_random_below(&draft->random, sr_layout_builtin_count()))
                : sr_layout_main(sr_random_below(&draft->random, sr_layout_main_count()));
}

/* Leaves out the steps that did nothing. */
static void begin_draft(struct sr_draft *draft, const struct sr_case *test_case,
                        const struct sr_run_stats *stats, const struct sr_mutation *mutation) {
    draft->random = (struct sr_random){mutation->seed};
    draft->target = mutation->target;
    draft->layout = test_case->layout;
    draft->fixed = mutation->fixed;
    draft->judges_faults = mutation->setup->judges_faults;
    draft->large_frames = false;
    draft->stats = stats;
    draft->count = 0;
    size_t samples = 0;
    /* Or else every descendant of a case with a poke or a fault would go unjudged. */
    bool mends = sr_random_below(&draft->random, 8) < mutation->target->share;
    bool drops_faults = !draft->judges_faults && !sr_one_in(&draft->random, 4);
    for (size_t i = 0; i < SR_MIN(test_case->steps.count, SR_FUZZ_STEPS); i++) {
        const struct sr_step *step = &test_case->steps.items[i];
        uint16_t row = (uint16_t)SR_MIN(samples, SR_RUN_STATS_SAMPLES - 1);
        bool dropped = (mends && sr_ops[step->op].role == SR_ROLE_CORRUPTION) ||
                       (drops_faults && (sr_op_is_fault(step->op) || step->op == SR_OP_KILL));
        if (!dropped && stats->stores[i] != SR_STEP_SKIPPED && !is_idle_cue(step, stats, samples))
            draft->steps[draft->count++] = (struct sr_draft_step){*step, stats->stores[i], row};
        samples += step->op == SR_OP_SAMPLE;
    }
    if (sr_random_below(&draft->random, stats->cost) > FAIR_COST)
        make_cheaper(draft);
    if (draft->fixed != NULL)
        return;
    /* A long case is seldom the better parent, and each of its mutants would be as slow. */
    if (sr_random_below(&draft->random, draft->count) > FAIR_STEPS)
        draft->count = sr_random_below(&draft->random, FAIR_STEPS);
    choose_build(draft, mutation);
    if (draft->count == 0)
        start_afresh(draft);
    sr_draft_choose_mix(draft);
}

/* A case that never runs Python tests little, so one is mostly given a call to begin with. */
static void finish_draft(struct sr_draft *draft, struct sr_case *test_case) {
    bool calls = false;
    for (size_t i = 0; i < draft->count; i++)
        calls = calls || sr_draft_op(draft, i) == SR_OP_CALL || sr_draft_op(draft, i) == SR_OP_RUN;
    if (draft->fixed != NULL)
        sr_draft_order_samples(draft);
    else if (!calls && !sr_one_in(&draft->random, 4))
        sr_draft_insert(draft, 0, sr_step_of(SR_OP_CALL));
    test_case->layout = draft->layout;
    test_case->steps.count = 0;
    for (size_t i = 0; i < draft->count; i++)
        if (sr_target_admits(draft->target, &draft->steps[i].step))
            *SR_PUSH(test_case->steps) = draft->steps[i].step;
}

/* Every kind of instant is visited first. From then on, new visits share the time with changes to
 * the schedules that feedback has kept. */
static bool is_time_to_visit(struct sr_draft *draft) {
    return draft->fixed != NULL &&
           (draft->count == 0 ||
            draft->fixed->log->next_visit < draft->fixed->instants.kinds.count ||
            sr_one_in(&draft->random, 2));
}

/* Mostly its parent's, whose steps it then keeps. */
const struct sr_fuzz_target *sr_pick_target(struct sr_slice parent, uint64_t seed) {
    struct sr_random random = {~seed};
    const struct sr_fuzz_target *target = sr_target_of_input(parent);
    if (target->share != 0 && !sr_one_in(&random, 4))
        return target;
    unsigned shares = 0;
    for (size_t i = 0; i < SR_TARGET_COUNT; i++) {
        shares += sr_targets[i].share;
        if (sr_random_below(&random, shares) < sr_targets[i].share)
            target = &sr_targets[i];
    }
    return target;
}

void sr_mutate(struct sr_case *test_case, const struct sr_run_stats *stats,
               const struct sr_mutation *mutation) {
    struct sr_draft draft;
    begin_draft(&draft, test_case, stats, mutation);
    if (is_time_to_visit(&draft))
        sr_change_visit_next(&draft);
    else
        for (size_t left = sr_draft_pick_length(&draft); left > 0; left--)
            apply_one_change(&draft);
    finish_draft(&draft, test_case);
}

void sr_corrupt_at_end(struct sr_case *test_case, const struct sr_run_stats *stats,
                       const struct sr_mutation *mutation) {
    struct sr_draft draft = {.random = {mutation->seed},
                             .target = mutation->target,
                             .layout = test_case->layout,
                             .stats = stats};
    for (size_t i = 0; i < SR_MIN(test_case->steps.count, SR_FUZZ_STEPS - 1); i++)
        if (sr_ops[test_case->steps.items[i].op].role == SR_ROLE_PROGRAM)
            draft.steps[draft.count++].step = test_case->steps.items[i];
    sr_draft_insert(&draft, draft.count, sr_draft_corruption(&draft));
    test_case->steps.count = 0;
    for (size_t i = 0; i < draft.count; i++)
        *SR_PUSH(test_case->steps) = draft.steps[i].step;
}

void sr_cross_over(struct sr_case *test_case, const struct sr_run_stats *stats,
                   const struct sr_case *donor, const struct sr_mutation *mutation) {
    struct sr_draft draft;
    begin_draft(&draft, test_case, stats, mutation);
    size_t at = pick_place(&draft);
    if (sr_one_in(&draft.random, 2))
        draft.count = at;
    size_t from = sr_random_below(&draft.random, donor->steps.count);
    size_t length = 1 + sr_random_below(&draft.random, donor->steps.count - from);
    for (size_t i = 0; i < length && from + i < donor->steps.count; i++)
        sr_draft_insert(&draft, SR_MIN(at + i, draft.count), donor->steps.items[from + i]);
    /* The donor's cost is unknown, and its large operands have been tried in its own line. */
    if (!sr_one_in(&draft.random, 8))
        lower_operands(&draft);
    finish_draft(&draft, test_case);
}
