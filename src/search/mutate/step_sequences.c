#include "search/mutate/step_sequences.h"

enum { REMEMBERED_FRAMES = 16 };

/* The steps that made the current thread's innermost frames, outermost first. */
struct stack {
    struct sr_step entries[REMEMBERED_FRAMES];
    size_t depth;
    bool on_other_thread;
    struct sr_step thread;
};

static size_t put(struct sr_draft *draft, size_t at, struct sr_step step) {
    at = SR_MIN(at, draft->count);
    sr_draft_insert(draft, at, step);
    return SR_MIN(at + 1, draft->count);
}

static bool admits(const struct sr_draft *draft, enum sr_op op) {
    return (draft->target->ops >> op & 1) != 0;
}

static uint64_t code_run_by(const struct sr_step *entry) {
    switch (entry->op) {
    case SR_OP_CALL:
        return entry->operands[SR_CALL_FUNCTION];
    case SR_OP_RESUME:
        return SR_FUNCTIONS + entry->operands[SR_RESUME_GENERATOR];
    case SR_OP_AWAIT:
        return SR_FIRST_COROUTINE + entry->operands[SR_AWAIT_COROUTINE];
    default:
        return SR_FIRST_COROUTINE;
    }
}

static struct sr_step entry_for(struct sr_draft *draft, uint64_t code) {
    enum sr_op op = code < SR_FUNCTIONS         ? SR_OP_CALL
                    : code < SR_FIRST_COROUTINE ? SR_OP_RESUME
                                                : SR_OP_AWAIT;
    struct sr_step entry = sr_draft_step(draft, op);
    entry.operands[0] = code - (op == SR_OP_CALL     ? 0
                                : op == SR_OP_RESUME ? SR_FUNCTIONS
                                                     : SR_FIRST_COROUTINE);
    return entry;
}

/* Any name will do for new code, and one that no frame runs is better than a favourite. */
static uint64_t pick_any_code(struct sr_draft *draft) {
    bool generator = sr_draft_mixes(draft, SR_OP_RESUME) && sr_one_in(&draft->random, 3);
    return generator ? SR_FUNCTIONS + sr_random_below(&draft->random, SR_GENERATORS)
                     : sr_random_below(&draft->random, SR_FUNCTIONS);
}

static struct sr_step definition_of(struct sr_draft *draft, uint64_t code, bool large) {
    struct sr_step step =
        sr_one_in(&draft->random, 2) ? sr_step_of(SR_OP_CODE) : sr_draft_step(draft, SR_OP_CODE);
    step.operands[SR_DEFINE_CODE] = code;
    if (large)
        step.operands[SR_DEFINE_EXTRA_BYTES] = sr_operand_pick_chunk_sized(&draft->random);
    return step;
}

/* A long function is of use only if it runs far into its tables. */
static size_t enter_defined(struct sr_draft *draft, size_t at, const struct sr_step *definition) {
    struct sr_step step = sr_step_of(SR_OP_STEP);
    uint64_t lines = definition->operands[SR_DEFINE_EXTRA_LINES];
    at = put(draft, at, entry_for(draft, definition->operands[SR_DEFINE_CODE]));
    if (lines == 0 && definition->operands[SR_DEFINE_VARIANT] == 0)
        return at;
    step.operands[SR_STEP_LINES] = SR_MAX(lines - sr_random_below(&draft->random, lines / 2), 1);
    return put(draft, at, step);
}

size_t sr_sequence_add_steps(struct sr_draft *draft, size_t at, size_t length) {
    for (; length > 0; length--) {
        struct sr_step step = sr_draft_program_step(draft);
        bool runs = step.op == SR_OP_CODE && !sr_one_in(&draft->random, 4);
        if (runs && sr_one_in(&draft->random, 2))
            step.operands[SR_DEFINE_CODE] = pick_any_code(draft);
        at = put(draft, at, step);
        if (runs)
            at = enter_defined(draft, at, &step);
        if (step.op == SR_OP_SUSPEND && sr_one_in(&draft->random, 2))
            at = put(draft, at, sr_draft_step(draft, SR_OP_RUN));
    }
    return at;
}

/* The running task makes some more, and waits for them. They may be the next to run. */
static size_t add_children(struct sr_draft *draft, size_t at, uint64_t parent) {
    struct sr_step tasks = sr_draft_step(draft, SR_OP_TASK),
                   suspend = sr_draft_step(draft, SR_OP_SUSPEND);
    struct sr_step run = sr_step_of(SR_OP_RUN);
    run.operands[SR_RUN_TASK] = tasks.operands[SR_NEW_TASK] = suspend.operands[SR_SUSPEND_TASK] =
        SR_MIN(parent + 1, SR_CASE_TASKS);
    suspend.operands[SR_SUSPEND_TIMES] = tasks.operands[SR_NEW_TASK_TIMES];
    return put(draft, put(draft, put(draft, at, tasks), suspend), run);
}

/* Runs a task into some awaits, and mostly parks it there. */
static size_t add_task(struct sr_draft *draft, size_t at) {
    struct sr_random *random = &draft->random;
    struct sr_step task = sr_draft_step(draft, SR_OP_TASK), run = sr_step_of(SR_OP_RUN);
    run.operands[SR_RUN_TASK] = task.operands[SR_NEW_TASK];
    if (sr_one_in(random, 2))
        at = put(draft, at, task);
    at = put(draft, at, run);
    if (sr_one_in(random, 4))
        at = add_children(draft, at, task.operands[SR_NEW_TASK]);
    for (uint64_t left = sr_random_small(random); left > 0; left--)
        at = put(draft, at, sr_draft_step(draft, SR_OP_AWAIT));
    return sr_one_in(random, 3) ? at : put(draft, at, sr_draft_step(draft, SR_OP_SUSPEND));
}

size_t sr_sequence_deepen(struct sr_draft *draft, size_t at, size_t depth) {
    for (; depth > 0; depth--) {
        if (sr_draft_mixes(draft, SR_OP_RUN) && !sr_one_in(&draft->random, 3)) {
            at = add_task(draft, at);
            continue;
        }
        uint64_t code = pick_any_code(draft);
        /* Mostly callers are large, so that the leaf lies far into its chunk. */
        bool large = draft->large_frames && code < SR_FUNCTIONS &&
                     sr_random_below(&draft->random, 4) < (depth > 1 ? 3 : 1);
        if (large || sr_one_in(&draft->random, 8)) {
            struct sr_step definition = definition_of(draft, code, large);
            at = enter_defined(draft, put(draft, at, definition), &definition);
        } else {
            at = put(draft, at, entry_for(draft, code));
        }
    }
    return at;
}

/* A count that steps can raise, and how far it can go before a case costs more than most. */
static const struct width {
    enum sr_op op;
    size_t operand;
    uint64_t cheap;
} widths[] = {
    {SR_OP_CALL, SR_CALL_TIMES, 128},     {SR_OP_CALL, SR_CALL_TIMES, 128},
    {SR_OP_THREADS, SR_MANY_TIMES, 32},   {SR_OP_THREADS, SR_MANY_TIMES, 32},
    {SR_OP_GREENLETS, SR_MANY_TIMES, 32}, {SR_OP_TASK, SR_NEW_TASK_TIMES, 64},
    {SR_OP_AWAIT, SR_AWAIT_TIMES, 64},    {SR_OP_SAMPLE, SR_SAMPLE_REPEATS, 32},
    {SR_OP_TASK, SR_NEW_TASK_TIMES, 128}, {SR_OP_CODE, SR_DEFINE_EXTRA_LINES, 4096},
};

/* With a parent or without. The parent's number follows theirs. */
static void add_many_tasks(struct sr_draft *draft, size_t at, struct sr_step tasks) {
    struct sr_step run = sr_step_of(SR_OP_RUN), suspend = sr_step_of(SR_OP_SUSPEND);
    uint64_t first = tasks.operands[SR_NEW_TASK], times = tasks.operands[SR_NEW_TASK_TIMES];
    tasks.operands[SR_NEW_TASK_START] = SR_START_LATER;
    run.operands[SR_RUN_TASK] = SR_MIN(first + times, SR_CASE_TASKS);
    if (tasks.operands[SR_NEW_TASK_PARENT] == SR_PARENT_NONE && sr_one_in(&draft->random, 2)) {
        put(draft, at, tasks);
        return;
    }
    if (tasks.operands[SR_NEW_TASK_PARENT] == SR_PARENT_NONE) {
        suspend.operands[SR_SUSPEND_ON] = sr_one_in(&draft->random, 2) ? SR_ON_GATHER : SR_ON_TASK;
        suspend.operands[SR_SUSPEND_TASK] = first;
        suspend.operands[SR_SUSPEND_TIMES] = times;
    }
    put(draft, put(draft, put(draft, at, run), tasks), suspend);
}

void sr_sequence_widen(struct sr_draft *draft, size_t at) {
    struct sr_random *random = &draft->random;
    const struct width *width;
    do
        width = &widths[sr_random_below(random, SR_COUNT_OF(widths))];
    while (!admits(draft, width->op));
    struct sr_step step =
        width->op == SR_OP_SAMPLE ? sr_step_of(width->op) : sr_draft_step(draft, width->op);
    step.operands[width->operand] =
        sr_operand_pick_past_edge(random, &sr_ops[step.op].operands[width->operand], width->cheap);
    if (step.op == SR_OP_CALL) {
        step.operands[SR_CALL_CODE] = sr_one_in(random, 4) ? SR_USE_SAME : SR_USE_NEW;
    } else if (step.op == SR_OP_THREADS || step.op == SR_OP_GREENLETS) {
        step.operands[SR_MANY_CODE] = sr_one_in(random, 2) ? SR_USE_SAME : SR_USE_NEW;
        step.operands[SR_MANY_DEPTH] = sr_one_in(random, 6) ? sr_random_below(random, 64) : 0;
    } else if (step.op == SR_OP_TASK) {
        add_many_tasks(draft, at, step);
        return;
    } else if (step.op == SR_OP_CODE) {
        step.operands[SR_DEFINE_CODE] = pick_any_code(draft);
        enter_defined(draft, put(draft, at, step), &step);
        return;
    } else if (step.op == SR_OP_AWAIT) {
        at = put(draft, at, sr_draft_step(draft, SR_OP_RUN));
    }
    at = put(draft, at, step);
    if (step.op == SR_OP_AWAIT && sr_one_in(random, 2))
        put(draft, at, sr_step_of(SR_OP_SUSPEND));
}

/* A guess from the steps alone. Where it is wrong, the model skips what cannot run. */
static void follow_step(struct stack *stack, const struct sr_step *step) {
    switch (step->op) {
    case SR_OP_CALL:
    case SR_OP_RESUME:
    case SR_OP_LOOP:
    case SR_OP_RUN:
    case SR_OP_AWAIT:
        if (stack->depth == REMEMBERED_FRAMES)
            stack->depth = 0;
        stack->entries[stack->depth++] = *step;
        break;
    case SR_OP_RETURN:
    case SR_OP_RAISE:
    case SR_OP_YIELD:
        stack->depth -= stack->depth > 0;
        break;
    case SR_OP_SUSPEND:
        for (size_t i = stack->depth; i > 0; i--)
            if (stack->entries[i - 1].op == SR_OP_RUN)
                stack->depth = i - 1;
        break;
    case SR_OP_GREENLET:
    case SR_OP_THREAD:
    case SR_OP_EXIT:
        stack->depth = 0;
        stack->on_other_thread = step->op == SR_OP_THREAD && step->operands[SR_SWITCH_THREAD] > 1;
        stack->thread = *step;
        break;
    default:
        break;
    }
}

static struct sr_step exit_for(struct sr_draft *draft, const struct sr_step *entry) {
    if (entry->op == SR_OP_RESUME && !sr_one_in(&draft->random, 4))
        return sr_step_of(SR_OP_YIELD);
    if (entry->op == SR_OP_RUN && !sr_one_in(&draft->random, 4))
        return sr_step_of(SR_OP_SUSPEND);
    struct sr_step step = sr_step_of(SR_OP_RETURN);
    if (entry->op == SR_OP_CALL)
        step.operands[SR_RETURN_TIMES] = entry->operands[SR_CALL_TIMES];
    if (step.operands[SR_RETURN_TIMES] == 1 && admits(draft, SR_OP_RAISE) &&
        sr_one_in(&draft->random, 8))
        return sr_step_of(SR_OP_RAISE);
    return step;
}

static size_t enter_differently(struct sr_draft *draft, size_t at, const struct sr_step *entry) {
    switch (sr_random_below(&draft->random, 6)) {
    case 0:
    case 1: /* new code of the same name */
        if (admits(draft, SR_OP_CHURN) && sr_one_in(&draft->random, 4))
            at =
                put(draft, at,
                    sr_draft_step(draft, sr_one_in(&draft->random, 4) ? SR_OP_ARENA : SR_OP_CHURN));
        at = put(draft, at, definition_of(draft, code_run_by(entry), draft->large_frames));
        return put(draft, at, *entry);
    case 2: /* one more frame beneath it */
        return put(draft, sr_sequence_deepen(draft, at, 1), *entry);
    case 3:
        return put(draft, sr_sequence_add_steps(draft, at, 1), *entry);
    default:
        return sr_sequence_deepen(draft, at, 1);
    }
}

size_t sr_sequence_repeat_differently(struct sr_draft *draft, size_t at) {
    struct sr_random *random = &draft->random;
    struct stack stack = {0};
    for (size_t i = 0; i < SR_MIN(at, draft->count); i++)
        follow_step(&stack, &draft->steps[i].step);
    size_t kept = stack.depth > 0 && sr_one_in(random, 4) ? stack.depth - 1
                                                          : sr_random_below(random, stack.depth);
    if (stack.on_other_thread && sr_one_in(random, 3)) {
        at = put(draft, at, sr_step_of(SR_OP_EXIT));
        /* What it leaves may go to a thread that stays, as well as to its successor. */
        if (sr_one_in(random, 2))
            at = sr_sequence_deepen(draft, at, 1 + sr_random_small(random));
        at = put(draft, sr_sequence_add_steps(draft, at, sr_random_small(random)), stack.thread);
        kept = 0;
    } else {
        for (size_t i = stack.depth; i > kept; i--)
            at = put(draft, at, exit_for(draft, &stack.entries[i - 1]));
    }
    size_t changed = kept + sr_random_small(random);
    size_t end = sr_one_in(random, 3) ? kept + sr_random_small(random) + 1 : stack.depth;
    for (size_t i = kept; i < SR_MIN(end, stack.depth); i++) {
        if (i == changed || sr_one_in(random, 6))
            at = enter_differently(draft, at, &stack.entries[i]);
        else
            at = put(draft, at, stack.entries[i]);
    }
    return sr_sequence_deepen(draft, at, sr_one_in(random, 2) ? sr_random_small(random) : 0);
}
