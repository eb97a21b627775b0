#include "search/mutate/mutator.h"

#include "layout/catalog.h"
#include "search/mutate/step_sequences.h"

/* A case that costs N times this stays as large only once in N mutations. So large cases are
 * tried, yet cannot take over the time. A few calls and two samples cost about this much. */
enum { FAIR_COST = 700, LARGE_COST = 5 * FAIR_COST };

/* Above this, a count or a size is taken to be what makes a case costly. */
enum { MODEST_COUNT = 8, MODEST_BYTES = 64 };

static enum sr_op op_at(const struct sr_draft *draft, size_t at) {
    return draft->steps[at].step.op;
}

static bool is_schedule_at(const struct sr_draft *draft, size_t at) {
    return sr_ops[op_at(draft, at)].role == SR_ROLE_SCHEDULE;
}

static size_t pick_step(struct sr_draft *draft) {
    return sr_random_below(&draft->random, draft->count);
}

static size_t pick_length(struct sr_draft *draft) {
    return 1 + sr_random_small(&draft->random);
}

/* The end is preferred: a step there disturbs nothing that already works. */
static size_t pick_place(struct sr_draft *draft) {
    return sr_one_in(&draft->random, 3) ? draft->count : sr_draft_place(draft, 0, draft->count);
}

static size_t next_sample(const struct sr_draft *draft, size_t from) {
    while (from < draft->count && op_at(draft, from) != SR_OP_SAMPLE)
        from++;
    return from;
}

static void add_steps(struct sr_draft *draft) {
    size_t at = pick_place(draft);
    sr_sequence_add_steps(draft, at, pick_length(draft));
}

static void remove_steps(struct sr_draft *draft) {
    size_t at = pick_step(draft);
    for (size_t left = pick_length(draft); left > 0 && at < draft->count; left--)
        sr_draft_remove(draft, at);
}

static void copy_steps(struct sr_draft *draft) {
    size_t from = pick_step(draft);
    size_t length = pick_length(draft);
    length = SR_MIN(length, draft->count - from);
    size_t at = sr_draft_place(draft, from + length, draft->count);
    for (size_t i = 0; i < length; i++)
        sr_draft_insert(draft, SR_MIN(at + i, draft->count), draft->steps[from + i].step);
}

static void move_step(struct sr_draft *draft) {
    if (draft->count == 0)
        return;
    size_t from = pick_step(draft), reach = pick_length(draft);
    struct sr_draft_step moved = draft->steps[from];
    sr_draft_remove(draft, from);
    size_t to = sr_draft_place(draft, from - SR_MIN(reach, from), from + reach);
    sr_draft_insert(draft, to, moved.step);
    draft->steps[to] = moved;
}

static void change_operand(struct sr_draft *draft) {
    if (draft->count == 0)
        return;
    struct sr_step *step = &draft->steps[pick_step(draft)].step;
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

static size_t insert_sample(struct sr_draft *draft) {
    size_t at = sr_draft_place(draft, 1, draft->count);
    struct sr_step sample = sr_step_of(SR_OP_SAMPLE);
    if (sr_one_in(&draft->random, 3))
        sample.operands[SR_SAMPLE_STORES] = sr_draft_stores(draft, at);
    sr_draft_insert(draft, at, sample);
    return SR_MIN(at, draft->count - 1);
}

/* The index of an old sample or of a new one. In a full draft it may be any step. */
static size_t pick_sample(struct sr_draft *draft) {
    size_t at = next_sample(draft, pick_step(draft));
    if (at == draft->count)
        at = next_sample(draft, 0);
    return at == draft->count || sr_one_in(&draft->random, 4) ? insert_sample(draft) : at;
}

/* Warms the caches, and then changes the target. */
static void add_sample(struct sr_draft *draft) {
    size_t at = insert_sample(draft);
    if (at + 1 == draft->count || sr_one_in(&draft->random, 2))
        sr_sequence_add_steps(draft, at + 1, 1 + pick_length(draft));
}

static void sample_amid_step(struct sr_draft *draft) {
    size_t at = pick_sample(draft);
    if (at + 1 == draft->count)
        sr_sequence_add_steps(draft, at + 1, 1);
    if (op_at(draft, at) == SR_OP_SAMPLE)
        draft->steps[at].step.operands[SR_SAMPLE_STORES] = sr_draft_stores(draft, at);
}

static void insert_cue(struct sr_draft *draft, size_t sample, size_t at, enum sr_op op) {
    struct sr_step cue = sr_step_of(op);
    bool crosses_chunks = draft->large_frames && sr_one_in(&draft->random, 2);
    at = SR_MIN(at, draft->count);
    sr_draft_aim_read(draft, sample, crosses_chunks ? SR_KIND_CHUNK : SR_KIND_NONE, &cue);
    if (op == SR_OP_ADVANCE && sr_one_in(&draft->random, 4))
        cue.operands[SR_ADVANCE_STORES] = sr_draft_stores(draft, at);
    sr_draft_insert(draft, at, cue);
}

static void remove_cues(struct sr_draft *draft, size_t sample) {
    for (size_t i = next_sample(draft, sample + 1) - 1; i > sample; i--)
        if (is_schedule_at(draft, i))
            sr_draft_remove(draft, i);
}

static void remove_sample(struct sr_draft *draft, size_t sample) {
    remove_cues(draft, sample);
    sr_draft_remove(draft, sample);
}

/* Contracts are strictest for few advances, so a new one mostly replaces the sample's cues. */
static void add_advance(struct sr_draft *draft) {
    size_t sample = pick_sample(draft);
    if (!sr_one_in(&draft->random, 4))
        remove_cues(draft, sample);
    size_t end = next_sample(draft, sample + 1);
    if (end == sample + 1 || sr_one_in(&draft->random, 3)) {
        size_t after = sr_sequence_add_steps(draft, sample + 1, pick_length(draft));
        insert_cue(draft, sample, after, SR_OP_ADVANCE);
    } else {
        insert_cue(draft, sample, sr_draft_place(draft, sample + 2, end), SR_OP_ADVANCE);
    }
}

static void add_fault(struct sr_draft *draft) {
    size_t sample = pick_sample(draft);
    insert_cue(draft, sample, sample + 1, sr_one_in(&draft->random, 2) ? SR_OP_FAIL : SR_OP_CUT);
}

static void aim_cue_again(struct sr_draft *draft) {
    size_t sample = next_sample(draft, pick_step(draft));
    for (size_t i = sample + 1; i < draft->count && op_at(draft, i) != SR_OP_SAMPLE; i++) {
        if (is_schedule_at(draft, i)) {
            sr_draft_aim_read(draft, sample, SR_KIND_NONE, &draft->steps[i].step);
            return;
        }
    }
    add_advance(draft);
}

static void add_corruption(struct sr_draft *draft) {
    struct sr_step corruption = sr_draft_corruption(draft);
    sr_draft_insert(draft, next_sample(draft, pick_place(draft)), corruption);
}

/* A structure goes bad between two reads of it, or is bad at first and then mends. */
static void corrupt_between_reads(struct sr_draft *draft) {
    struct sr_step change = sr_draft_corruption(draft), cue = sr_step_of(SR_OP_ADVANCE);
    uint64_t subject = change.operands[0];
    size_t sample = pick_sample(draft);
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
    size_t at = next_sample(draft, pick_place(draft));
    sr_sequence_deepen(draft, at, pick_length(draft));
}

/* The target comes back to nearly the same state: before the next sample, or during this one. */
static void repeat_after(struct sr_draft *draft, size_t sample) {
    size_t end = sr_sequence_repeat_differently(draft, sample + 1);
    switch (sr_random_below(&draft->random, 4)) {
    case 0:
        insert_cue(draft, sample, end, SR_OP_ADVANCE);
        break;
    case 1:
        sr_draft_insert(draft, end, sr_step_of(SR_OP_SAMPLE));
        insert_cue(draft, sample, end + 1, sr_one_in(&draft->random, 3) ? SR_OP_FAIL : SR_OP_CUT);
        break;
    default:
        if (end < draft->count)
            sr_draft_insert(draft, end, sr_step_of(SR_OP_SAMPLE));
    }
}

/* What followed the sample seldom fits any more, and mostly goes. */
static void repeat_differently(struct sr_draft *draft) {
    size_t sample = pick_sample(draft);
    if (!sr_one_in(&draft->random, 4))
        draft->count = sample + 1;
    repeat_after(draft, sample);
}

static void start_afresh(struct sr_draft *draft) {
    struct sr_random *random = &draft->random;
    draft->count = 0;
    sr_draft_choose_mix(draft);
    for (size_t left = pick_length(draft); left > 0; left--) {
        if (sr_draft_mixes(draft, SR_OP_THREAD))
            sr_draft_insert(draft, draft->count, sr_draft_step(draft, SR_OP_THREAD));
        sr_sequence_deepen(draft, draft->count, 1 + sr_random_below(random, 4));
        sr_sequence_add_steps(draft, draft->count, sr_random_small(random));
    }
    sr_draft_insert(draft, draft->count, sr_step_of(SR_OP_SAMPLE));
    if (sr_one_in(random, 2))
        repeat_after(draft, draft->count - 1);
    else
        sr_sequence_add_steps(draft, draft->count, 2 * pick_length(draft));
}

static const struct {
    void (*apply)(struct sr_draft *draft);
    unsigned weight;
    bool corrupts;
} changes[] = {
    {add_steps, 16, false},          {remove_steps, 12, false},   {copy_steps, 4, false},
    {move_step, 4, false},           {change_operand, 14, false}, {add_sample, 8, false},
    {sample_amid_step, 6, false},    {add_advance, 14, false},    {add_fault, 5, false},
    {aim_cue_again, 8, false},       {start_afresh, 6, false},    {deepen, 6, false},
    {repeat_differently, 16, false}, {add_corruption, 60, true},  {corrupt_between_reads, 20, true},
};

static unsigned weight_of(size_t change, const struct sr_fuzz_target *target) {
    if (!changes[change].corrupts)
        return changes[change].weight;
    return target->kinds == 0 ? 0 : changes[change].weight / SR_MAX(target->share, 1);
}

static void apply_one_change(struct sr_draft *draft) {
    unsigned total = 0;
    for (size_t i = 0; i < SR_COUNT_OF(changes); i++)
        total += weight_of(i, draft->target);
    uint64_t ticket = sr_random_below(&draft->random, total);
    size_t chosen = 0;
    for (; ticket >= weight_of(chosen, draft->target); chosen++)
        ticket -= weight_of(chosen, draft->target);
    changes[chosen].apply(draft);
}

static bool lower_operand(struct sr_draft *draft, const struct sr_operand_info *info,
                          uint64_t *value) {
    bool is_size = info->scale == SR_SCALE_BYTES;
    uint64_t modest = is_size ? MODEST_BYTES : MODEST_COUNT;
    /* A large size is cheap beside a large count, so it is mostly spared. */
    if (info->word != NULL || *value <= modest || (is_size && !sr_one_in(&draft->random, 3)))
        return false;
    *value = info->min + sr_random_below(&draft->random, modest / 2);
    return true;
}

static bool lower_operands(struct sr_draft *draft) {
    bool lowered = false;
    for (size_t i = 0; i < draft->count; i++) {
        struct sr_step *step = &draft->steps[i].step;
        const struct sr_op_info *op = &sr_ops[step->op];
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
    for (size_t i = next_sample(draft, 0); i < draft->count; i = next_sample(draft, i)) {
        if (sr_one_in(&draft->random, 2))
            remove_sample(draft, i);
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
    if (mutation->python != NULL) {
        draft->layout = mutation->python;
        return;
    }
    if (sr_one_in(&draft->random, 12))
        draft->layout = NULL;
    while (draft->layout == NULL || !sr_adapter_supports(mutation->adapter, draft->layout))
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
    draft->stats = stats;
    draft->count = 0;
    size_t samples = 0;
    /* Or else every descendant of a corrupt case would go unjudged. */
    bool mends = sr_random_below(&draft->random, 8) < mutation->target->share;
    for (size_t i = 0; i < SR_MIN(test_case->steps.count, SR_FUZZ_STEPS); i++) {
        const struct sr_step *step = &test_case->steps.items[i];
        uint16_t row = (uint16_t)SR_MIN(samples, SR_RUN_STATS_SAMPLES - 1);
        bool dropped = mends && sr_ops[step->op].role == SR_ROLE_CORRUPTION;
        if (!dropped && stats->stores[i] != SR_STEP_SKIPPED && !is_idle_cue(step, stats, samples))
            draft->steps[draft->count++] = (struct sr_draft_step){*step, stats->stores[i], row};
        samples += step->op == SR_OP_SAMPLE;
    }
    choose_build(draft, mutation);
    if (sr_random_below(&draft->random, stats->cost) > FAIR_COST)
        make_cheaper(draft);
    if (draft->count == 0)
        start_afresh(draft);
    sr_draft_choose_mix(draft);
}

/* A case that never runs Python tests little, so one is mostly given a call to begin with. */
static void finish_draft(struct sr_draft *draft, struct sr_case *test_case) {
    bool calls = false;
    for (size_t i = 0; i < draft->count; i++)
        calls = calls || op_at(draft, i) == SR_OP_CALL || op_at(draft, i) == SR_OP_RUN;
    if (!calls && !sr_one_in(&draft->random, 4))
        sr_draft_insert(draft, 0, sr_step_of(SR_OP_CALL));
    test_case->layout = draft->layout;
    test_case->steps.count = 0;
    for (size_t i = 0; i < draft->count; i++)
        if (sr_target_admits(draft->target, &draft->steps[i].step))
            *SR_PUSH(test_case->steps) = draft->steps[i].step;
}

void sr_mutate(struct sr_case *test_case, const struct sr_run_stats *stats,
               const struct sr_mutation *mutation) {
    struct sr_draft draft;
    begin_draft(&draft, test_case, stats, mutation);
    for (size_t left = pick_length(&draft); left > 0; left--)
        apply_one_change(&draft);
    finish_draft(&draft, test_case);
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
