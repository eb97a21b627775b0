#include "search/mutate/draft.h"

#include <string.h>

enum {
    TYPICAL_STORES = 24, /* of a step that has not run yet */
    TYPICAL_READS = 24,  /* of a sample that has not run yet */
    NEAR_START = 512,    /* bytes: a header and a few frames */
    CHEAP_TEXT = 2048,   /* characters */
    TRIES = 64,          /* to draw something that fits, before anything will do */
};

void sr_draft_insert(struct sr_draft *draft, size_t at, struct sr_step step) {
    if (draft->count == SR_FUZZ_STEPS)
        return;
    struct sr_draft_step *steps = draft->steps;
    uint16_t sample = draft->count == 0 ? 0 : steps[SR_MIN(at, draft->count - 1)].sample;
    memmove(&steps[at + 1], &steps[at], (draft->count++ - at) * sizeof *steps);
    steps[at] = (struct sr_draft_step){.step = step, .sample = sample};
}

void sr_draft_remove(struct sr_draft *draft, size_t at) {
    memmove(&draft->steps[at], &draft->steps[at + 1], (--draft->count - at) * sizeof *draft->steps);
}

size_t sr_draft_place(struct sr_draft *draft, size_t first, size_t last) {
    last = SR_MIN(last, draft->count);
    first = SR_MIN(first, last);
    return first + sr_random_below(&draft->random, last - first + 1);
}

void sr_draft_choose_mix(struct sr_draft *draft) {
    uint64_t admitted = 0;
    for (enum sr_op op = 0; op < SR_OP_COUNT; op++)
        if (sr_ops[op].role == SR_ROLE_PROGRAM)
            admitted |= draft->target->ops & UINT64_C(1) << op;
    uint64_t mix = sr_random_next(&draft->random);
    if (!sr_one_in(&draft->random, 4))
        mix &= sr_random_next(&draft->random);
    draft->large_frames =
        draft->target == &sr_targets[SR_TARGET_STACK_CHUNK] ||
        sr_one_in(&draft->random, draft->target == &sr_targets[SR_TARGET_RACE] ? 3 : 10);
    for (size_t i = 0; i < draft->count; i++) {
        const struct sr_step *step = &draft->steps[i].step;
        mix |= UINT64_C(1) << step->op;
        if (step->op == SR_OP_CODE && step->operands[SR_DEFINE_EXTRA_BYTES] >= SR_PAGE)
            draft->large_frames |= sr_one_in(&draft->random, 2);
    }
    /* These have mutations of their own, and are seldom wanted twice. */
    mix &= ~(UINT64_C(1) << SR_OP_PROCESS | UINT64_C(1) << SR_OP_THREADS |
             UINT64_C(1) << SR_OP_GREENLETS);
    /* The steps of tasks do little without one another. */
    if (!sr_one_in(&draft->random, 4))
        mix |= UINT64_C(1) << SR_OP_TASK | UINT64_C(1) << SR_OP_RUN | UINT64_C(1) << SR_OP_SUSPEND;
    /* Most chunks are unmapped when their thread ends, and a generator's frame may then lie there.
     */
    if (draft->large_frames && sr_one_in(&draft->random, 2))
        mix |= UINT64_C(1) << SR_OP_THREAD | UINT64_C(1) << SR_OP_RESUME;
    draft->mix = (mix & admitted) | UINT64_C(1) << SR_OP_CALL;
}

/* Steps meet only if they share names, so the names in use and the first few are preferred. */
static uint64_t pick_name(struct sr_draft *draft, const struct sr_operand_info *info) {
    struct sr_random *random = &draft->random;
    for (size_t tries = sr_random_below(random, 8); draft->count > 0 && tries > 0; tries--) {
        const struct sr_step *other = &draft->steps[sr_random_below(random, draft->count)].step;
        const struct sr_operand_info *subject = &sr_ops[other->op].operands[0];
        if (!sr_ops[other->op].names_subject || subject->word == NULL)
            continue;
        const char *name = subject->word(other->operands[0]);
        for (uint64_t value = info->min; value <= info->max; value++)
            if (info->word(value) == name)
                return value;
    }
    uint64_t early = info->min + sr_random_small(random);
    return early > info->max || sr_one_in(random, 3) ? sr_operand_pick(random, info) : early;
}

uint64_t sr_draft_operand(struct sr_draft *draft, const struct sr_operand_info *info) {
    if (strcmp(info->key, "character") == 0)
        return sr_operand_pick_character(&draft->random);
    if (strcmp(info->key, "padding") == 0)
        return sr_operand_pick_past_edge(&draft->random, info, CHEAP_TEXT);
    if (info->word != NULL && sr_one_in(&draft->random, 2))
        return pick_name(draft, info);
    return sr_operand_pick(&draft->random, info);
}

struct sr_step sr_draft_step(struct sr_draft *draft, enum sr_op op) {
    struct sr_step step = sr_step_of(op);
    const struct sr_operand_info *operands = sr_ops[op].operands;
    for (size_t i = 0; operands[i].key != NULL; i++) {
        bool is_subject = i == 0 && sr_ops[op].names_subject;
        if (is_subject && operands[i].word != NULL)
            step.operands[i] = pick_name(draft, &operands[i]);
        else if (op == SR_OP_CODE && (i == SR_DEFINE_EXTRA_LINES || i == SR_DEFINE_EXTRA_BYTES) &&
                 sr_one_in(&draft->random, 24))
            step.operands[i] = sr_operand_pick_large(&draft->random, &operands[i]);
        else if (is_subject || sr_one_in(&draft->random, operands[i].word != NULL ? 2 : 3))
            step.operands[i] = sr_draft_operand(draft, &operands[i]);
    }
    return step;
}

/* The position of one of the bits that are set. */
static unsigned pick_bit(struct sr_random *random, uint64_t bits) {
    for (uint64_t skip = sr_random_below(random, (uint64_t)__builtin_popcountll(bits)); skip > 0;
         skip--)
        bits &= bits - 1;
    return (unsigned)__builtin_ctzll(bits);
}

struct sr_step sr_draft_program_step(struct sr_draft *draft) {
    /* Without calls and returns, little else has anything to act on. */
    if (sr_one_in(&draft->random, 4))
        return sr_draft_step(draft, sr_one_in(&draft->random, 3) ? SR_OP_RETURN : SR_OP_CALL);
    return sr_draft_step(draft, (enum sr_op)pick_bit(&draft->random, draft->mix));
}

/* Mostly what the unwinder has read. It may read frames only as part of their chunk. */
static bool is_worth_corrupting(struct sr_draft *draft, enum sr_kind kind) {
    return draft->stats->objects[kind] > 0 &&
           (draft->stats->longest_read[kind] > 0 || kind == SR_KIND_FRAME ||
            sr_one_in(&draft->random, 4));
}

static enum sr_kind pick_existing_kind(struct sr_draft *draft) {
    enum sr_kind kind = SR_KIND_FRAME;
    /* A target's own kinds are the ones that point to one another. */
    uint64_t kinds = sr_one_in(&draft->random, 3) ? UINT64_MAX : draft->target->kinds;
    for (size_t tries = 0; tries < TRIES; tries++) {
        kind = (enum sr_kind)(1 + sr_random_below(&draft->random, SR_KIND_COUNT - 1));
        if (is_worth_corrupting(draft, kind) && (kinds >> kind & 1) != 0)
            break;
    }
    return kind;
}

/* A word may be a link, and links make rings and overlaps when they point at real objects. */
static uint64_t pick_base(struct sr_draft *draft, const struct sr_field_info *field) {
    if (field->width < sizeof(uint64_t) || field->kind == SR_KIND_NONE ||
        sr_one_in(&draft->random, 2))
        return sr_one_in(&draft->random, 2) ? SR_BASE_ZERO : SR_BASE_OLD;
    /* What the unwinder read next is likely to be the kind that it expects there. */
    uint64_t expected = draft->stats->read_next[field->kind];
    if (expected != 0 && sr_one_in(&draft->random, 2))
        return SR_BASE_OF(pick_bit(&draft->random, expected));
    enum sr_kind kind = sr_one_in(&draft->random, 3) ? pick_existing_kind(draft) : field->kind;
    return SR_BASE_OF(kind);
}

static bool can_poke(const struct sr_draft *draft, enum sr_field field) {
    bool is_in_table = sr_fields[field].width == 0;
    return sr_layout_has(draft->layout, field) &&
           (is_in_table ? draft->layout->debug_slot[field] != SR_ABSENT
                        : draft->stats->objects[sr_fields[field].kind] > 0);
}

static enum sr_field pick_field_of(struct sr_random *random, enum sr_kind kind) {
    enum sr_field chosen = SR_NO_FIELD + 1;
    uint64_t seen = 0;
    for (enum sr_field field = SR_NO_FIELD + 1; field < SR_FIELD_COUNT; field++)
        if (sr_fields[field].kind == kind && sr_fields[field].width > 0 &&
            sr_one_in(random, ++seen))
            chosen = field;
    return chosen;
}

static struct sr_step make_poke(struct sr_draft *draft) {
    struct sr_random *random = &draft->random;
    const struct sr_operand_info *operands = sr_ops[SR_OP_POKE].operands;
    struct sr_step step = sr_step_of(SR_OP_POKE);
    uint64_t *values = step.operands;
    /* Otherwise a structure with one field would get a tenth of the pokes of one with ten. */
    bool by_kind = sr_one_in(random, 2);
    for (size_t tries = 0; tries < TRIES; tries++) {
        values[SR_POKE_FIELD] = by_kind ? pick_field_of(random, pick_existing_kind(draft))
                                        : sr_operand_pick(random, &operands[SR_POKE_FIELD]);
        if (sr_target_admits(draft->target, &step) &&
            can_poke(draft, (enum sr_field)values[SR_POKE_FIELD]))
            break;
    }
    values[SR_POKE_NTH] = 1 + sr_random_small(random);
    values[SR_POKE_BASE] = pick_base(draft, &sr_fields[values[SR_POKE_FIELD]]);
    bool is_link = values[SR_POKE_BASE] >= SR_BASE_OBJECT;
    if (is_link)
        values[SR_POKE_BASE_NTH] = 1 + sr_random_small(random);
    /* A link that misses the start of its object is mostly just garbage. */
    if (values[SR_POKE_BASE] == SR_BASE_OLD || sr_random_below(random, 3) < (is_link ? 1 : 2))
        values[SR_POKE_ADD] = sr_operand_pick(random, &operands[SR_POKE_ADD]);
    return step;
}

static struct sr_step make_smash(struct sr_draft *draft) {
    struct sr_random *random = &draft->random;
    struct sr_step step = sr_step_of(SR_OP_SMASH);
    uint64_t *values = step.operands;
    for (size_t tries = 0; tries < TRIES; tries++) {
        values[SR_SMASH_KIND] = pick_existing_kind(draft);
        if (sr_target_admits(draft->target, &step))
            break;
    }
    uint64_t reach = draft->stats->longest_read[values[SR_SMASH_KIND]];
    values[SR_SMASH_NTH] = 1 + sr_random_small(random);
    values[SR_SMASH_OFFSET] = sr_random_below(random, sr_one_in(random, 2) ? reach : SR_PAGE);
    values[SR_SMASH_VALUE] = sr_operand_pick(random, &sr_ops[SR_OP_SMASH].operands[SR_SMASH_VALUE]);
    values[SR_SMASH_BYTES] = UINT64_C(1) << sr_random_below(random, 4);
    if (sr_one_in(random, 3)) { /* a run of one byte, such as a number that never ends */
        values[SR_SMASH_VALUE] = UINT64_MAX / UINT8_MAX * (UINT8_MAX >> sr_random_small(random));
        values[SR_SMASH_BYTES] = SR_WORD;
    }
    return step;
}

/* Data of variable length ends early, anywhere in what was read of it. A decoder must cope with
 * each such end, and a random value seldom lands on one. */
static struct sr_step make_truncation(struct sr_draft *draft) {
    static const enum sr_field lengths[] = {SR_CHUNK_LENGTH, SR_TLBC_COUNT, SR_STRING_LENGTH,
                                            SR_LINETABLE_LENGTH, SR_SET_MASK};
    struct sr_random *random = &draft->random;
    struct sr_step step = sr_step_of(SR_OP_POKE);
    for (size_t tries = 0; tries < TRIES; tries++) {
        enum sr_field field = lengths[sr_random_below(random, SR_COUNT_OF(lengths))];
        uint64_t reach = draft->stats->longest_read[sr_fields[field].kind];
        step.operands[SR_POKE_FIELD] = field;
        if (reach == 0 || !sr_target_admits(draft->target, &step))
            continue;
        step.operands[SR_POKE_NTH] = 1 + sr_random_small(random);
        step.operands[SR_POKE_ADD] = 1 + sr_random_below(random, reach >> sr_random_small(random));
        return step;
    }
    return make_poke(draft);
}

struct sr_step sr_draft_corruption(struct sr_draft *draft) {
    if (sr_one_in(&draft->random, 6))
        return make_truncation(draft);
    return sr_one_in(&draft->random, 4) ? make_smash(draft) : make_poke(draft);
}

/* Each kind is as likely as another, so the one read of a chunk is not lost among the strings. */
static enum sr_kind pick_read_kind(struct sr_draft *draft, const uint16_t reads[SR_KIND_COUNT]) {
    for (size_t tries = 0; tries < TRIES; tries++) {
        enum sr_kind kind = (enum sr_kind)sr_random_below(&draft->random, SR_KIND_COUNT);
        if (reads[kind] > 0)
            return kind;
    }
    return SR_KIND_NONE;
}

/* Somewhere in the read, and often near its start, where the part in use lies. */
static uint64_t pick_part(struct sr_draft *draft, enum sr_kind kind) {
    uint64_t length = SR_MAX(draft->stats->longest_read[kind], 2 * sizeof(uint64_t));
    uint64_t reach = sr_one_in(&draft->random, 2) ? length : SR_MIN(length, NEAR_START);
    return 1 + sr_random_below(&draft->random, reach >> sr_random_small(&draft->random));
}

void sr_draft_aim_read(struct sr_draft *draft, size_t sample, enum sr_kind kind,
                       struct sr_step *cue) {
    const uint16_t *reads = draft->stats->reads[draft->steps[sample].sample];
    if (kind == SR_KIND_NONE || reads[kind] == 0)
        kind = pick_read_kind(draft, reads);
    /* One more than last time: a cold cache or a retry makes more. */
    uint64_t count = reads[kind] > 0 ? reads[kind] + sr_one_in(&draft->random, 4) : TYPICAL_READS;
    cue->operands[SR_ADVANCE_OF] = kind; /* the cues all name their read alike */
    cue->operands[SR_ADVANCE_READ] = 1 + sr_random_below(&draft->random, count);
    /* The first gap between two reads of one kind is where a check and its use come apart. */
    if (count > 1 && sr_one_in(&draft->random, 4))
        cue->operands[SR_ADVANCE_READ] = 2;
    if (cue->op == SR_OP_CUT)
        cue->operands[SR_CUT_BYTES] = pick_part(draft, kind);
    else if (cue->op == SR_OP_ADVANCE)
        cue->operands[SR_ADVANCE_BYTE] = sr_one_in(&draft->random, 5) ? pick_part(draft, kind) : 0;
}

uint64_t sr_draft_stores(struct sr_draft *draft, size_t at) {
    while (at < draft->count && sr_ops[draft->steps[at].step.op].role == SR_ROLE_SCHEDULE)
        at++;
    if (at >= draft->count)
        return 0;
    uint64_t stores = draft->steps[at].stores > 0 ? draft->steps[at].stores : TYPICAL_STORES;
    /* A long step builds objects first, and publishes them at its end. */
    uint64_t reach = sr_one_in(&draft->random, 2) ? SR_MIN(stores, TYPICAL_STORES) : stores;
    return stores - 1 - sr_random_below(&draft->random, reach - 1);
}
