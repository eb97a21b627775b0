#include "engine/oracle/oracle.h"

#include "engine/oracle/diagnose.h"
#include "engine/oracle/living_strands.h"

const char *const sr_verdict_names[SR_VERDICT_COUNT] = {
    "exact",   "declined", "torn",  "stale", "phantom", "erased",
    "garbled", "lost",     "crash", "hang",  "bloat",
};

struct sr_oracle {
    struct sr_comparison comparison;
    struct sr_diagnosis diagnosis;
    bool faulted;
    bool lists_changing;
    uint32_t max_stacks;
    bool moves_forward; /* sr_oracle_restart has been called */
    struct sr_living_strands living;
    size_t cursor;         /* the strand matched last; unwinders list them newest first */
    SR_ARRAY(bool) judged; /* by strand */
    SR_ARRAY(struct sr_judgement) judgements;
};

struct sr_oracle *sr_oracle_new(void) {
    return sr_alloc(sizeof(struct sr_oracle));
}

void sr_oracle_free(struct sr_oracle *oracle) {
    if (oracle == NULL)
        return;
    SR_RELEASE(oracle->comparison.frames);
    sr_diagnosis_release(&oracle->diagnosis);
    sr_living_strands_release(&oracle->living);
    SR_RELEASE(oracle->judged);
    SR_RELEASE(oracle->judgements);
    free(oracle);
}

void sr_oracle_restart(struct sr_oracle *oracle, const struct sr_truth *truth) {
    oracle->moves_forward = true;
    sr_living_strands_restart(&oracle->living, truth);
}

/* Points the comparison at a strand's stacks. False if it does not exist in the window. */
static bool select_strand(struct sr_comparison *comparison, size_t strand) {
    comparison->stacks = sr_strand_stacks_in(&comparison->truth->strands.items[strand],
                                             comparison->window, &comparison->stack_count);
    return comparison->stack_count > 0;
}

static bool passes_a_limit(const struct sr_comparison *comparison, uint32_t leaf) {
    const struct sr_truth *truth = comparison->truth;
    uint32_t max_frames =
        comparison->dialect->max_frames == 0 ? UINT32_MAX : comparison->dialect->max_frames;
    uint32_t max_string =
        comparison->dialect->max_string == 0 ? UINT32_MAX : comparison->dialect->max_string;
    uint32_t depth = 0;
    for (uint32_t frame = leaf; frame != SR_NO_INDEX; frame = truth->frames.items[frame].caller) {
        if (truth->frames.items[frame].code == SR_NO_INDEX)
            continue;
        const struct sr_true_code *code = &truth->codes.items[truth->frames.items[frame].code];
        if (++depth > max_frames || sr_true_name(comparison, code).length > max_string ||
            code->file.length > max_string)
            return true;
    }
    return false;
}

/* Of the selected strand. */
static bool is_changing(const struct sr_comparison *comparison, size_t strand) {
    const struct sr_strand *subject = &comparison->truth->strands.items[strand];
    return comparison->stack_count > 1 ||
           sr_operations_touch(subject->operations.items, subject->operations.count,
                               comparison->window);
}

/* The leaf of the thread that runs this frame of a task, or SR_NO_INDEX. */
static uint32_t find_running_stack(const struct sr_comparison *comparison, uint32_t wanted) {
    const struct sr_truth *truth = comparison->truth;
    for (size_t i = 0; i < truth->strands.count && wanted != SR_NO_INDEX; i++) {
        if (truth->strands.items[i].kind != SR_STRAND_THREAD)
            continue;
        size_t count = 0;
        const struct sr_true_stack *stacks =
            sr_strand_stacks_in(&truth->strands.items[i], comparison->window, &count);
        for (size_t j = 0; j < count; j++)
            for (uint32_t frame = stacks[j].leaf; frame != SR_NO_INDEX;
                 frame = truth->frames.items[frame].caller)
                if (truth->frames.items[frame].activation == truth->frames.items[wanted].activation)
                    return stacks[j].leaf;
    }
    return SR_NO_INDEX;
}

/* Of the selected strand. A task that runs, or is stitched, cannot be read without its thread. */
static bool task_passes_a_limit(const struct sr_comparison *comparison, size_t index) {
    const struct sr_strand *strands = comparison->truth->strands.items, *task = &strands[index];
    uint32_t max_string = comparison->dialect->max_string;
    size_t count;
    if (task->kind != SR_STRAND_TASK)
        return false;
    const struct sr_true_stack *base =
        task->base == 0 ? NULL
                        : sr_strand_stacks_in(&strands[task->base - 1], comparison->window, &count);
    return (max_string != 0 && task->name.length > max_string) ||
           passes_a_limit(comparison, base != NULL ? base->leaf
                                                   : find_running_stack(
                                                         comparison, comparison->stacks[0].leaf));
}

/* Of the selected strand. A change in the lists is cause only for an unwinder that says so:
 * one that misses a thread unawares has lost it. */
static bool has_cause_to_decline(const struct sr_oracle *oracle, size_t strand, bool said_so) {
    const struct sr_comparison *comparison = &oracle->comparison;
    return oracle->faulted || (said_so && oracle->lists_changing) ||
           is_changing(comparison, strand) ||
           passes_a_limit(comparison, comparison->stacks[0].leaf) ||
           task_passes_a_limit(comparison, strand);
}

static void judge_refusal(const struct sr_oracle *oracle, bool said_so,
                          struct sr_judgement *judgement) {
    bool cause = has_cause_to_decline(oracle, judgement->strand, said_so);
    judgement->verdict = cause ? SR_DECLINED : SR_LOST;
    if (cause)
        judgement->reason = "it was changing, a read failed or a limit was reached";
    else
        judgement->reason =
            said_so ? "a stack at rest was declined without cause" : "a stack at rest is missing";
}

static bool has_true_parent(const struct sr_oracle *oracle) {
    const struct sr_comparison *comparison = &oracle->comparison;
    uint64_t parent = comparison->reported->parent;
    for (size_t i = 0; i < comparison->stack_count; i++)
        if (comparison->stacks[i].parent == parent)
            return true;
    for (size_t i = 0; i < comparison->truth->other_parents.count; i++) {
        const struct sr_other_parent *other = &comparison->truth->other_parents.items[i];
        if (other->task == comparison->reported->id && other->parent == parent &&
            sr_periods_overlap(other->period, comparison->window))
            return true;
    }
    /* The link is in the parent, which may be among what the unwinder could not read. */
    return (comparison->dialect->shows & SR_SHOWS_PARENTS) == 0 ||
           (parent == 0 &&
            (oracle->faulted || (oracle->lists_changing && comparison->answer->partial)));
}

static bool is_name_of_dead_task(const struct sr_comparison *comparison) {
    const struct sr_truth *truth = comparison->truth;
    for (size_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        if (strand->kind == SR_STRAND_TASK && strand->stacks.count > 0 &&
            SR_LAST(strand->stacks).period.last < comparison->window.first &&
            sr_texts_agree(comparison, comparison->reported->name,
                           sr_truth_text(truth, strand->name)))
            return true;
    }
    return false;
}

/* For a stack whose frames are right. */
static void judge_name_and_parent(const struct sr_oracle *oracle, struct sr_judgement *judgement) {
    const struct sr_comparison *comparison = &oracle->comparison;
    const struct sr_truth *truth = comparison->truth;
    if (!sr_texts_agree(comparison, comparison->reported->name,
                        sr_truth_text(truth, truth->strands.items[judgement->strand].name))) {
        bool stale = is_name_of_dead_task(comparison);
        judgement->verdict = stale ? SR_STALE : SR_GARBLED;
        judgement->reason = stale ? "the name of a task that had finished" : "a wrong task name";
    } else if (!has_true_parent(oracle)) {
        bool missing = comparison->reported->parent == 0;
        judgement->verdict = missing ? SR_ERASED : SR_PHANTOM;
        judgement->reason = missing ? "its parent is missing" : "a parent that it did not have";
    }
}

/* Whether the dialect lets the reported stack be the root frame alone of this true one. */
static bool is_root_of_running_task(const struct sr_comparison *comparison, uint32_t leaf) {
    if ((comparison->dialect->omits & SR_OMITS_RUNNING_TASKS) == 0 ||
        comparison->reported->kind != SR_STRAND_TASK || leaf == SR_NO_INDEX)
        return false;
    const struct sr_true_frame *frames = comparison->truth->frames.items;
    uint32_t root = leaf;
    while (frames[root].caller != SR_NO_INDEX)
        root = frames[root].caller;
    bool exact = false;
    sr_count_agreement(comparison, root, &exact);
    return exact && find_running_stack(comparison, root) != SR_NO_INDEX;
}

/* Judges the loaded stack as that of the selected strand. */
static void judge_as(struct sr_oracle *oracle, struct sr_judgement *judgement) {
    const struct sr_comparison *comparison = &oracle->comparison;
    judgement->true_leaf = comparison->stacks[comparison->stack_count - 1].leaf;
    if (comparison->reported->declined) {
        judge_refusal(oracle, true, judgement);
        return;
    }
    size_t best = 0;
    bool exact = false;
    for (size_t i = comparison->stack_count; i > 0 && !exact; i--) {
        size_t agreement = sr_count_agreement(comparison, comparison->stacks[i - 1].leaf, &exact);
        exact = exact || is_root_of_running_task(comparison, comparison->stacks[i - 1].leaf);
        if (exact || agreement > best) {
            best = agreement;
            judgement->true_leaf = comparison->stacks[i - 1].leaf;
        }
    }
    if (exact && comparison->reported->cut) {
        judge_refusal(oracle, true, judgement);
    } else if (exact) {
        judge_name_and_parent(oracle, judgement);
    } else {
        if (best < comparison->frames.count)
            judgement->frame = comparison->frames.items[best];
        sr_diagnose(&oracle->diagnosis, comparison, judgement);
    }
}

static bool is_in_omitted_interpreter(const struct sr_comparison *comparison,
                                      const struct sr_strand *strand) {
    return (comparison->dialect->omits & SR_OMITS_SUBINTERPRETERS) != 0 && strand->interpreter != 0;
}

static struct sr_judgement judge_reported(struct sr_oracle *oracle, uint32_t stack) {
    struct sr_comparison *comparison = &oracle->comparison;
    const struct sr_truth *truth = comparison->truth;
    struct sr_judgement best = {SR_PHANTOM,  SR_NO_INDEX, stack,
                                SR_NO_INDEX, SR_NO_INDEX, "a stack that did not exist"};
    /* An id may fit several strands: a thread has one in each interpreter that it is in, and on
     * 3.11 lends its id to a thread that it starts. One at rest that must be reported has the first
     * claim. Wrong frames are held against one that has frames. */
    bool settled = false;
    size_t count, at = 0;
    size_t first = sr_living_strands_find(&oracle->living, comparison->reported->id, &count);
    while (at < count && oracle->living.keys.items[first + at].strand < oracle->cursor)
        at++;
    for (size_t tried = 0; tried < count && !settled; tried++) {
        at = (at == 0 ? count : at) - 1;
        uint32_t strand = oracle->living.keys.items[first + at].strand;
        if (truth->strands.items[strand].kind != comparison->reported->kind ||
            !select_strand(comparison, strand))
            continue;
        if (oracle->judged.items[strand]) {
            if (best.strand == SR_NO_INDEX)
                best.reason = "a stack that was reported twice";
            continue;
        }
        struct sr_judgement judgement = {SR_EXACT, strand, stack, SR_NO_INDEX, SR_NO_INDEX, NULL};
        judge_as(oracle, &judgement);
        settled = judgement.verdict == SR_EXACT && !is_changing(comparison, strand) &&
                  !is_in_omitted_interpreter(comparison, &truth->strands.items[strand]);
        if (best.strand == SR_NO_INDEX || settled ||
            (judgement.verdict <= SR_DECLINED && best.verdict != SR_EXACT) ||
            (best.verdict > SR_DECLINED && best.true_leaf == SR_NO_INDEX))
            best = judgement;
    }
    if (settled)
        oracle->cursor = best.strand;
    if (best.strand != SR_NO_INDEX)
        oracle->judged.items[best.strand] = true;
    return best;
}

static bool is_shown(const struct sr_dialect *dialect, enum sr_strand_kind kind) {
    if (kind == SR_STRAND_THREAD)
        return (dialect->omits & SR_OMITS_THREADS) == 0;
    return (dialect->shows & (kind == SR_STRAND_TASK ? SR_SHOWS_TASKS : SR_SHOWS_GREENLETS)) != 0;
}

/* A thread state has no id until its thread runs, and an unwinder may list it so. */
static bool says_nothing(const struct sr_comparison *comparison) {
    return comparison->reported->id == 0 &&
           (comparison->frames.count == 0 || comparison->reported->declined);
}

/* Where stacks share an id, the one that says more is matched first. */
enum detail { HAS_FRAMES, IS_EMPTY, IS_DECLINED };

static void judge_all_with(struct sr_oracle *oracle, enum detail detail) {
    struct sr_comparison *comparison = &oracle->comparison;
    for (uint32_t stack = 0; stack < comparison->answer->stack_count; stack++) {
        const struct sr_answer_stack *reported = &comparison->answer->stacks[stack];
        if (detail != (reported->declined           ? IS_DECLINED
                       : reported->frame_count == 0 ? IS_EMPTY
                                                    : HAS_FRAMES))
            continue;
        sr_comparison_load(comparison, reported);
        if (says_nothing(comparison) || !is_shown(comparison->dialect, reported->kind))
            continue;
        struct sr_judgement judgement = judge_reported(oracle, stack);
        *SR_PUSH(oracle->judgements) = judgement;
    }
}

/* Of the selected strand. */
static bool may_be_left_out(const struct sr_comparison *comparison,
                            const struct sr_strand *strand) {
    uint32_t omits = comparison->dialect->omits;
    if (!is_shown(comparison->dialect, strand->kind) || strand->optional ||
        comparison->stacks[0].period.first > comparison->window.first ||
        comparison->stacks[comparison->stack_count - 1].period.last < comparison->window.last ||
        is_in_omitted_interpreter(comparison, strand))
        return true;
    for (size_t i = 0; i < comparison->stack_count && (omits & SR_OMITS_IDLE_THREADS) != 0; i++)
        if (comparison->stacks[i].leaf == SR_NO_INDEX)
            return true;
    return false;
}

static bool has_cause_to_decline_any(struct sr_oracle *oracle) {
    for (size_t i = 0; i < oracle->living.list.count; i++) {
        uint32_t strand = oracle->living.list.items[i];
        if (select_strand(&oracle->comparison, strand) &&
            has_cause_to_decline(oracle, strand, true))
            return true;
    }
    return false;
}

static bool stopped_at_its_limit(const struct sr_oracle *oracle) {
    const struct sr_comparison *comparison = &oracle->comparison;
    size_t stacks = 0;
    for (size_t i = 0; comparison->answer->partial && i < oracle->living.list.count; i++)
        stacks +=
            comparison->truth->strands.items[oracle->living.list.items[i]].kind != SR_STRAND_TASK;
    return oracle->max_stacks != 0 && stacks > oracle->max_stacks;
}

/* An unwinder that chooses its stacks owes none in particular. If it fails, though, one of them
 * must have given it cause. */
static void judge_unreported(struct sr_oracle *oracle) {
    struct sr_comparison *comparison = &oracle->comparison;
    bool chooses = (comparison->dialect->omits & SR_OMITS_OTHER_STACKS) != 0;
    if (chooses && (!comparison->answer->partial || oracle->judgements.count > 0))
        return;
    oracle->faulted |= stopped_at_its_limit(oracle);
    bool excused = chooses && has_cause_to_decline_any(oracle);
    for (size_t i = 0; i < oracle->living.list.count; i++) {
        uint32_t strand = oracle->living.list.items[i];
        if (oracle->judged.items[strand] || !select_strand(comparison, strand) ||
            may_be_left_out(comparison, &comparison->truth->strands.items[strand]) ||
            (excused && !has_cause_to_decline(oracle, strand, true)))
            continue;
        struct sr_judgement *judgement = SR_PUSH(oracle->judgements);
        *judgement = (struct sr_judgement){
            SR_LOST, strand, SR_NO_INDEX, SR_NO_INDEX, comparison->stacks[0].leaf, NULL};
        judge_refusal(oracle, comparison->answer->partial, judgement);
    }
}

const struct sr_judgement *sr_oracle_judge(struct sr_oracle *oracle, const struct sr_truth *truth,
                                           const struct sr_answer *answer,
                                           const struct sr_dialect *dialect,
                                           const struct sr_circumstances *circumstances,
                                           size_t *count) {
    struct sr_comparison *comparison = &oracle->comparison;
    *comparison = (struct sr_comparison){truth, answer, dialect, circumstances->window,
                                         .frames = comparison->frames};
    oracle->faulted = circumstances->faulted;
    oracle->max_stacks = circumstances->max_stacks;
    oracle->lists_changing = sr_operations_touch(
        truth->list_operations.items, truth->list_operations.count, circumstances->window);
    oracle->cursor = 0;
    oracle->judgements.count = 0;
    SR_RESERVE(oracle->judged, truth->strands.count + 1);
    if (!oracle->moves_forward)
        sr_living_strands_restart(&oracle->living, truth);
    sr_living_strands_move(&oracle->living, truth, circumstances->window);
    for (size_t i = 0; i < oracle->living.list.count; i++)
        oracle->judged.items[oracle->living.list.items[i]] = false;

    for (enum detail detail = HAS_FRAMES; detail <= IS_DECLINED; detail++)
        judge_all_with(oracle, detail);
    judge_unreported(oracle);
    *count = oracle->judgements.count;
    return oracle->judgements.items;
}

static bool is_valid(const struct sr_answer *answer, struct sr_answer_text text) {
    return sr_utf8_valid(sr_answer_slice(answer, text));
}

bool sr_find_invalid_text(const struct sr_answer *answer, struct sr_judgement *judgement) {
    *judgement = (struct sr_judgement){SR_GARBLED, SR_NO_INDEX, 0, 0, SR_NO_INDEX, SR_NOT_UTF8};
    for (; answer->has_invalid_text && judgement->stack < answer->stack_count; judgement->stack++) {
        const struct sr_answer_stack *stack = &answer->stacks[judgement->stack];
        const struct sr_answer_frame *frames = &answer->frames[stack->first_frame];
        for (uint32_t i = 0; i < stack->frame_count && !stack->declined; i++) {
            judgement->frame = i;
            if (!is_valid(answer, frames[i].name) || !is_valid(answer, frames[i].file))
                return true;
        }
        judgement->frame = SR_NO_INDEX;
        if (!is_valid(answer, stack->name))
            return true;
    }
    return false;
}

bool sr_is_breach(const struct sr_promise promises[SR_MAX_PROMISES], bool strict,
                  enum sr_verdict verdict, uint32_t advances) {
    if (verdict == SR_EXACT || verdict == SR_DECLINED)
        return false;
    if (strict || advances == 0 || verdict >= SR_CRASH)
        return true;
    for (size_t i = 0; i < SR_MAX_PROMISES; i++)
        if (advances <= promises[i].advances &&
            (promises[i].verdicts & SR_VERDICT_BIT(verdict)) == 0)
            return true;
    return false;
}
