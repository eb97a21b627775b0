#include "search/reproduce/stack_case.h"

#include "layout/catalog.h"

enum { MOST_THREADS = 4, MOST_TASKS = 4, MOST_CALL_STEPS = 12 };

static struct sr_step *add_step(struct sr_case *test_case, enum sr_op op, uint64_t subject) {
    *SR_PUSH(test_case->steps) = sr_step_of(op);
    if (sr_ops[op].names_subject)
        SR_LAST(test_case->steps).operands[0] = subject;
    return &SR_LAST(test_case->steps);
}

/* Calls in a row that do not pass through C are one step. */
static void add_calls(struct sr_case *test_case, const struct sr_truth *truth, uint32_t leaf) {
    SR_ARRAY(uint32_t) codes = {0};
    size_t first = test_case->steps.count;
    for (uint32_t frame = leaf; frame != SR_NO_INDEX; frame = truth->frames.items[frame].caller)
        *SR_PUSH(codes) = truth->frames.items[frame].code;
    for (size_t i = codes.count; i-- > 0;) {
        size_t steps = test_case->steps.count - first;
        bool from_c = i + 1 < codes.count && codes.items[i + 1] == SR_NO_INDEX;
        if (codes.items[i] == SR_NO_INDEX)
            continue;
        uint64_t *last = steps > 0 ? SR_LAST(test_case->steps).operands : NULL;
        if (last != NULL &&
            (steps == MOST_CALL_STEPS || (!from_c && last[SR_CALL_VIA] == SR_CALL_INLINE)))
            last[SR_CALL_TIMES] +=
                last[SR_CALL_TIMES] < sr_ops[SR_OP_CALL].operands[SR_CALL_TIMES].max;
        else
            add_step(test_case, SR_OP_CALL, steps % SR_FUNCTIONS)->operands[SR_CALL_VIA] =
                from_c ? SR_CALL_FROM_C : SR_CALL_INLINE;
    }
    SR_RELEASE(codes);
}

static void add_task(struct sr_case *test_case, const struct sr_truth *truth, uint32_t leaf,
                     uint64_t number) {
    uint64_t awaits = 0;
    for (uint32_t frame = leaf; frame != SR_NO_INDEX; frame = truth->frames.items[frame].caller)
        awaits += truth->frames.items[frame].caller != SR_NO_INDEX;
    add_step(test_case, SR_OP_RUN, number);
    if (awaits > 0)
        add_step(test_case, SR_OP_AWAIT, 1)->operands[SR_AWAIT_TIMES] =
            SR_MIN(awaits, sr_ops[SR_OP_AWAIT].operands[SR_AWAIT_TIMES].max);
    add_step(test_case, SR_OP_SUSPEND, 0);
}

void sr_case_of_stacks(const struct sr_timeline *timeline, struct sr_case *test_case) {
    const struct sr_truth *truth = &timeline->truth;
    uint64_t threads = 0, tasks = 0;
    test_case->layout = sr_layout_nearest(timeline->layout.version, timeline->layout.free_threaded);
    test_case->steps.count = 0;
    for (size_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        uint32_t leaf = strand->stacks.count > 0 ? SR_LAST(strand->stacks).leaf : SR_NO_INDEX;
        if (leaf != SR_NO_INDEX && strand->kind == SR_STRAND_THREAD && threads < MOST_THREADS) {
            add_step(test_case, SR_OP_THREAD, ++threads);
            add_calls(test_case, truth, leaf);
        } else if (leaf != SR_NO_INDEX && strand->kind == SR_STRAND_TASK && tasks < MOST_TASKS) {
            add_step(test_case, SR_OP_THREAD, MOST_THREADS + 1);
            add_task(test_case, truth, leaf, ++tasks);
        }
    }
    add_step(test_case, SR_OP_SAMPLE, 0);
    for (uint64_t thread = 1; thread <= threads; thread++) {
        add_step(test_case, SR_OP_THREAD, thread);
        add_step(test_case, SR_OP_RETURN, 0);
        add_step(test_case, SR_OP_CALL, SR_FUNCTIONS - 1);
    }
}
