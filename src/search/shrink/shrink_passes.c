#include <string.h>

#include "search/shrink/shrinker.h"

enum {
    /* The passes that try pairs of steps wait until the cheap ones have got this far. */
    FEW_STEPS = 48,
    NEARBY_READS = 8,
};

static size_t count_steps(const struct sr_shrinker *shrinker) {
    return sr_shrinker_spent(shrinker) ? 0 : shrinker->subject->test_case.steps.count;
}

static const struct sr_step *step_at(const struct sr_shrinker *shrinker, size_t index) {
    return &shrinker->subject->test_case.steps.items[index];
}

static void delete_steps(struct sr_case *draft, size_t first, size_t count) {
    count = SR_MIN(count, draft->steps.count - first);
    draft->steps.count -= count;
    memmove(&draft->steps.items[first], &draft->steps.items[first + count],
            (draft->steps.count - first) * sizeof(struct sr_step));
}

void sr_shrink_by_deleting(struct sr_shrinker *shrinker) {
    sr_shrinker_draft_without(shrinker, SR_ROLE_CORRUPTION);
    sr_shrinker_try(shrinker);
    sr_shrinker_draft_without(shrinker, SR_ROLE_SCHEDULE);
    sr_shrinker_try(shrinker);
    for (size_t size = (count_steps(shrinker) + 1) / 2; size > 0; size /= 2) {
        for (size_t first = 0; first < count_steps(shrinker);) {
            sr_shrinker_draft(shrinker);
            delete_steps(&shrinker->draft, first, size);
            if (!sr_shrinker_try(shrinker))
                first += size;
        }
    }
}

/* A call and its return, say, go together or not at all. */
void sr_shrink_by_deleting_pairs(struct sr_shrinker *shrinker) {
    for (size_t i = 0; i < count_steps(shrinker) && count_steps(shrinker) <= FEW_STEPS; i++) {
        for (size_t j = i + 1; j < count_steps(shrinker); j++) {
            sr_shrinker_draft(shrinker);
            delete_steps(&shrinker->draft, j, 1);
            delete_steps(&shrinker->draft, i, 1);
            sr_shrinker_try(shrinker);
        }
    }
}

static bool try_operand(struct sr_shrinker *shrinker, size_t index, size_t operand,
                        uint64_t value) {
    if (index >= count_steps(shrinker))
        return false;
    struct sr_step *step = &sr_shrinker_draft(shrinker)[index];
    const struct sr_operand_info *info = &sr_ops[step->op].operands[operand];
    step->operands[operand] = value;
    return info->key != NULL && value >= info->min && value <= info->max &&
           sr_shrinker_try(shrinker);
}

static void shrink_operand(struct sr_shrinker *shrinker, size_t index, size_t operand) {
    enum { SMALL_VALUES = 8 };
    const struct sr_operand_info *info = &sr_ops[step_at(shrinker, index)->op].operands[operand];
    uint64_t value = step_at(shrinker, index)->operands[operand];
    for (uint64_t small = info->min; small < info->min + SMALL_VALUES; small++)
        if (try_operand(shrinker, index, operand, small))
            return;
    if (info->scale == SR_SCALE_CHOICE)
        return;
    if (info->scale == SR_SCALE_BITS) { /* a round number says more than the least one */
        for (uint64_t bit = SMALL_VALUES; bit != 0; bit <<= 1)
            if (try_operand(shrinker, index, operand, bit) ||
                try_operand(shrinker, index, operand, 0 - bit))
                return;
    }
    uint64_t unit = info->scale >= SR_SCALE_BYTES && value % 8 == 0 ? 8 : 1;
    for (uint64_t low = info->min; low < value && value - low > unit;) {
        uint64_t middle = low + (value - low) / unit / 2 * unit;
        if (middle == low)
            break;
        if (try_operand(shrinker, index, operand, middle))
            value = middle;
        else
            low = middle;
    }
}

void sr_shrink_operands(struct sr_shrinker *shrinker) {
    for (size_t i = 0; i < count_steps(shrinker); i++)
        for (size_t j = 0; j < SR_MAX_OPERANDS && i < count_steps(shrinker); j++)
            if (sr_operand_distance(step_at(shrinker, i), j) != 0)
                shrink_operand(shrinker, i, j);
}

/* On a fixed timeline: brings each advance and the start of its sample together. */
void sr_shrink_windows(struct sr_shrinker *shrinker) {
    size_t sample = 0;
    for (size_t i = 0; shrinker->subject->fixed && i < count_steps(shrinker); i++) {
        sample = step_at(shrinker, i)->op == SR_OP_SAMPLE ? i : sample;
        if (step_at(shrinker, i)->op != SR_OP_ADVANCE ||
            step_at(shrinker, sample)->op != SR_OP_SAMPLE)
            continue;
        uint64_t start = step_at(shrinker, sample)->operands[SR_SAMPLE_STORES];
        uint64_t end = step_at(shrinker, i)->operands[SR_ADVANCE_STORES];
        for (uint64_t length = 1; start + length < end; length += 1 + length / 8)
            if (try_operand(shrinker, i, SR_ADVANCE_STORES, start + length) ||
                try_operand(shrinker, sample, SR_SAMPLE_STORES, end - length))
                break;
    }
}

/* Leaves the step at `from` between two others, as the step at `to`. */
static void move_step(struct sr_case *draft, size_t from, size_t to) {
    struct sr_step *steps = draft->steps.items;
    struct sr_step moved = steps[from];
    if (sr_step_stores(&moved) != NULL)
        *sr_step_stores(&moved) = 0;
    if (from < to)
        memmove(&steps[from], &steps[from + 1], (to - from) * sizeof *steps);
    else
        memmove(&steps[to + 1], &steps[to], (from - to) * sizeof *steps);
    steps[to] = moved;
}

void sr_shrink_by_moving_cues(struct sr_shrinker *shrinker) {
    for (size_t from = 0; from < count_steps(shrinker); from++) {
        for (size_t to = from > FEW_STEPS ? from - FEW_STEPS : 0;
             to < SR_MIN(count_steps(shrinker), from + FEW_STEPS) && from < count_steps(shrinker) &&
             sr_ops[step_at(shrinker, from)->op].role == SR_ROLE_SCHEDULE;
             to++) {
            sr_shrinker_draft(shrinker);
            move_step(&shrinker->draft, from, to);
            sr_shrinker_try(shrinker);
        }
    }
}

/* Puts a plain call, return or step in the place of one program step, or of two. */
void sr_shrink_by_replacing(struct sr_shrinker *shrinker) {
    static const enum sr_op plain[] = {SR_OP_CALL, SR_OP_RETURN, SR_OP_STEP};
    for (size_t i = 0; i < count_steps(shrinker); i++) {
        for (size_t choice = 0; choice < 2 * SR_COUNT_OF(plain) && i < count_steps(shrinker) &&
                                sr_ops[step_at(shrinker, i)->op].role != SR_ROLE_SCHEDULE;
             choice++) {
            sr_shrinker_draft(shrinker)[i] = sr_step_of(plain[choice / 2]);
            delete_steps(&shrinker->draft, i + 1, choice % 2 == 0);
            sr_shrinker_try(shrinker);
        }
    }
}

/* The value that an operand writes as `word`, or UINT64_MAX. */
static uint64_t find_word(const struct sr_operand_info *info, const char *word) {
    for (uint64_t value = info->min; value <= info->max; value++)
        if (strcmp(info->word(value), word) == 0)
            return value;
    return UINT64_MAX;
}

static void rename_code(struct sr_case *draft, const char *old_name, const char *new_name) {
    for (size_t i = 0; i < draft->steps.count; i++) {
        struct sr_step *step = &draft->steps.items[i];
        for (size_t j = 0; sr_ops[step->op].operands[j].key != NULL; j++) {
            const struct sr_operand_info *info = &sr_ops[step->op].operands[j];
            /* Only an operand that can name "a" or "w" names code: `via=c` does not. */
            if (info->word != NULL && strcmp(info->word(step->operands[j]), old_name) == 0 &&
                (find_word(info, "a") != UINT64_MAX || find_word(info, "w") != UINT64_MAX) &&
                find_word(info, new_name) != UINT64_MAX)
                step->operands[j] = find_word(info, new_name);
        }
    }
}

static void renumber_thread(struct sr_case *draft, uint64_t old_number, uint64_t new_number) {
    for (size_t i = 0; i < draft->steps.count; i++) {
        struct sr_step *step = &draft->steps.items[i];
        if (step->op == SR_OP_THREAD && step->operands[SR_SWITCH_THREAD] == old_number)
            step->operands[SR_SWITCH_THREAD] = new_number;
    }
}

/* Gives a function or a thread an earlier name in all the steps at once. */
void sr_shrink_by_renaming(struct sr_shrinker *shrinker) {
    const char *(*name_of)(uint64_t) = sr_ops[SR_OP_CODE].operands[SR_DEFINE_CODE].word;
    for (uint64_t code = 1; code < SR_CODES && count_steps(shrinker) <= FEW_STEPS; code++) {
        for (uint64_t other = code < SR_FUNCTIONS ? 0 : SR_FUNCTIONS; other < code; other++) {
            sr_shrinker_draft(shrinker);
            rename_code(&shrinker->draft, name_of(code), name_of(other));
            sr_shrinker_try(shrinker);
        }
    }
    for (size_t i = 0; i < count_steps(shrinker); i++) {
        for (uint64_t number = 1;
             number <= 4 && i < count_steps(shrinker) && step_at(shrinker, i)->op == SR_OP_THREAD;
             number++) {
            sr_shrinker_draft(shrinker);
            renumber_thread(&shrinker->draft, step_at(shrinker, i)->operands[SR_SWITCH_THREAD],
                            number);
            sr_shrinker_try(shrinker);
        }
    }
}

/* Deletes one step, and sets an operand of another to make up for it. */
static bool try_mending(struct sr_shrinker *shrinker, size_t deleted, size_t mended, size_t operand,
                        uint64_t value) {
    struct sr_step *step = &sr_shrinker_draft(shrinker)[mended];
    const struct sr_operand_info *info = &sr_ops[step->op].operands[operand];
    if (value < info->min || value > info->max)
        return false;
    step->operands[operand] = value;
    delete_steps(&shrinker->draft, deleted, 1);
    return sr_shrinker_try(shrinker);
}

/* With a step gone, a cue's read has another number, an object is another nth, or a count must
 * take over the lost step's share. */
static bool mend_counts(struct sr_shrinker *shrinker, size_t deleted, size_t mended) {
    struct sr_step lost = *step_at(shrinker, deleted);
    struct sr_step step = *step_at(shrinker, mended);
    for (size_t i = 0; sr_ops[step.op].operands[i].key != NULL; i++) {
        const struct sr_operand_info *info = &sr_ops[step.op].operands[i];
        uint64_t value = step.operands[i];
        bool is_read = sr_ops[step.op].role == SR_ROLE_SCHEDULE && strcmp(info->key, "read") == 0;
        if (info->scale != SR_SCALE_COUNT && info->scale != SR_SCALE_NUMBER)
            continue;
        if (lost.op == step.op &&
            try_mending(shrinker, deleted, mended, i, value + lost.operands[i]))
            return true;
        for (uint64_t change = 1; change <= (is_read ? NEARBY_READS : 1); change++)
            if (try_mending(shrinker, deleted, mended, i, value - change) ||
                (is_read && try_mending(shrinker, deleted, mended, i, value + change)))
                return true;
    }
    return false;
}

void sr_shrink_by_deleting_and_mending(struct sr_shrinker *shrinker) {
    for (size_t i = 0; i < count_steps(shrinker) && count_steps(shrinker) <= FEW_STEPS; i++)
        for (size_t j = 0; j < count_steps(shrinker); j++)
            if (i != j && mend_counts(shrinker, i, j))
                return;
}
