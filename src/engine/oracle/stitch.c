#include "engine/oracle/stitch.h"

#include <string.h>

enum { MOST_NEW_FRAMES = 1 << 21 };

static const struct sr_truth *plain_truth(const struct sr_stitcher *stitcher) {
    return &stitcher->timeline->truth;
}

static const struct sr_true_stack *plain_stacks(const struct sr_stitcher *stitcher, uint32_t strand,
                                                size_t *count) {
    return sr_strand_stacks_in(&plain_truth(stitcher)->strands.items[strand], stitcher->window,
                               count);
}

static bool moves_in_window(const struct sr_stitcher *stitcher, uint32_t index) {
    const struct sr_strand *strand = &plain_truth(stitcher)->strands.items[index];
    size_t count;
    plain_stacks(stitcher, index, &count);
    return count > 1 || sr_operations_touch(strand->operations.items, strand->operations.count,
                                            stitcher->window);
}

static bool is_too_large(const struct sr_stitcher *stitcher) {
    return stitcher->truth.frames.count - plain_truth(stitcher)->frames.count > MOST_NEW_FRAMES;
}

static bool runs_function(const struct sr_truth *truth, uint32_t frame, const char *qualname) {
    uint32_t code = truth->frames.items[frame].code;
    return code != SR_NO_INDEX &&
           sr_slice_equal(sr_truth_text(truth, truth->codes.items[code].qualname),
                          sr_slice_of(qualname));
}

/* The part of a thread's stack that its tasks stand on. */
static uint32_t find_base(const struct sr_truth *truth, uint32_t leaf) {
    uint32_t loop = sr_truth_find_loop(truth, leaf);
    if (loop != SR_NO_INDEX && runs_function(truth, loop, "Runner.run"))
        return loop;
    for (uint32_t frame = leaf; frame != loop; frame = truth->frames.items[frame].caller)
        if (runs_function(truth, frame, "Handle._run"))
            return frame;
    return leaf;
}

/* Adds a stack of the task that is being stitched: its own, standing on `below`. */
static void graft(struct sr_stitcher *stitcher, struct sr_true_stack own,
                  struct sr_true_stack below, uint32_t first) {
    struct sr_truth *truth = &stitcher->truth;
    if (!sr_periods_overlap(own.period, below.period) || is_too_large(stitcher))
        return;
    stitcher->path.count = 0;
    for (uint32_t frame = own.leaf; frame != SR_NO_INDEX; frame = truth->frames.items[frame].caller)
        *SR_PUSH(stitcher->path) = frame;
    own.leaf = below.leaf;
    for (size_t i = stitcher->path.count; i > 0; i--) {
        struct sr_true_frame frame = truth->frames.items[stitcher->path.items[i - 1]];
        frame.caller = own.leaf;
        own.leaf = sr_truth_add_frame(truth, frame);
    }
    own.period = (struct sr_period){SR_MAX(own.period.first, below.period.first),
                                    SR_MIN(own.period.last, below.period.last)};
    /* A strand's periods only ever rise. */
    if (stitcher->stacks.count > first) {
        own.period.first = SR_MAX(own.period.first, SR_LAST(stitcher->stacks).period.first);
        own.period.last = SR_MAX(own.period.last, SR_LAST(stitcher->stacks).period.last);
    }
    *SR_PUSH(stitcher->stacks) = own;
}

static uint32_t root_of(const struct sr_truth *truth, uint32_t frame) {
    while (frame != SR_NO_INDEX && truth->frames.items[frame].caller != SR_NO_INDEX)
        frame = truth->frames.items[frame].caller;
    return frame;
}

static uint32_t find_call(const struct sr_truth *truth, uint32_t leaf, uint32_t same_as) {
    const struct sr_true_frame *frames = truth->frames.items;
    while (leaf != SR_NO_INDEX && frames[leaf].activation != frames[same_as].activation)
        leaf = frames[leaf].caller;
    return leaf;
}

/* Only a task with no parent stands on its thread. A running one may also stand on what is really
 * below it there, such as the task that started it eagerly. */
static void graft_on_thread(struct sr_stitcher *stitcher, struct sr_stitched_task *task,
                            struct sr_true_stack own, uint32_t thread, bool has_parent) {
    const struct sr_truth *truth = plain_truth(stitcher);
    uint32_t root = root_of(truth, own.leaf);
    size_t count;
    const struct sr_true_stack *stacks = plain_stacks(stitcher, thread, &count);
    task->changing |= moves_in_window(stitcher, thread);
    stitcher->truth.strands.items[task - stitcher->tasks.items].base = 1 + thread;
    for (size_t i = 0; i < count && !has_parent; i++) {
        struct sr_true_stack below = stacks[i];
        if (!sr_periods_overlap(own.period, below.period))
            continue;
        uint32_t call = root == SR_NO_INDEX ? root : find_call(truth, below.leaf, root);
        uint32_t base = below.leaf = find_base(truth, below.leaf);
        graft(stitcher, own, below, task->first);
        if (call == SR_NO_INDEX)
            continue;
        below.leaf = truth->frames.items[call].caller;
        while (below.leaf != SR_NO_INDEX && truth->frames.items[below.leaf].code == SR_NO_INDEX)
            below.leaf = truth->frames.items[below.leaf].caller;
        if (below.leaf != base)
            graft(stitcher, own, below, task->first);
    }
}

/* The living task with this id, or SR_NO_INDEX. */
static uint32_t find_task(const struct sr_stitcher *stitcher, uint64_t id, struct sr_period when) {
    size_t count, first = sr_living_strands_find(&stitcher->living, id, &count), stacks;
    for (size_t i = first; i < first + count; i++) {
        uint32_t index = stitcher->living.keys.items[i].strand;
        const struct sr_strand *strand = &plain_truth(stitcher)->strands.items[index];
        if (strand->kind == SR_STRAND_TASK && sr_strand_stacks_in(strand, when, &stacks) != NULL)
            return index;
    }
    return SR_NO_INDEX;
}

static bool has_loop(const struct sr_stitcher *stitcher, uint32_t thread) {
    for (size_t i = 0; i < stitcher->loop_threads.count; i++)
        if (stitcher->loop_threads.items[i] == thread)
            return true;
    return false;
}

/* A task belongs to the thread that made it. If that has no loop, it may be any loop's. */
static void graft_on_threads(struct sr_stitcher *stitcher, uint32_t index, struct sr_true_stack own,
                             bool has_parent) {
    struct sr_stitched_task *task = &stitcher->tasks.items[index];
    const struct sr_strand *strand = &plain_truth(stitcher)->strands.items[index];
    uint32_t maker =
        sr_timeline_thread_before(stitcher->timeline, strand->stacks.items[0].period.first);
    if (maker != SR_NO_INDEX) {
        graft_on_thread(stitcher, task, own, maker, has_parent);
        stitcher->truth.strands.items[maker].optional = true;
    }
    if (has_loop(stitcher, maker))
        return;
    stitcher->truth.strands.items[index].optional |=
        maker != SR_NO_INDEX || stitcher->loop_threads.count == 0;
    for (size_t i = 0; i < stitcher->loop_threads.count; i++) {
        graft_on_thread(stitcher, task, own, stitcher->loop_threads.items[i], has_parent);
        stitcher->truth.strands.items[stitcher->loop_threads.items[i]].optional = true;
    }
    if (!has_parent)
        graft(stitcher, own, (struct sr_true_stack){own.period, SR_NO_INDEX, 0}, task->first);
}

/* Returns whether that parent has stacks. */
static bool graft_on_parent(struct sr_stitcher *stitcher, struct sr_stitched_task *task,
                            struct sr_true_stack own) {
    uint32_t index = find_task(stitcher, own.parent, own.period);
    if (index == SR_NO_INDEX)
        return false;
    struct sr_stitched_task parent = stitcher->tasks.items[index];
    stitcher->has_ring |= !parent.done;
    stitcher->truth.strands.items[index].optional = true;
    task->changing |= parent.changing;
    for (uint32_t i = parent.first; i < parent.first + parent.count; i++)
        graft(stitcher, own, stitcher->stacks.items[i], task->first);
    return parent.count > 0;
}

static void stitch_task(struct sr_stitcher *stitcher, uint32_t index) {
    struct sr_stitched_task *task = &stitcher->tasks.items[index];
    size_t count;
    const struct sr_true_stack *stacks = plain_stacks(stitcher, index, &count);
    task->first = (uint32_t)stitcher->stacks.count;
    task->changing = moves_in_window(stitcher, index);
    for (size_t i = 0; i < count; i++) {
        struct sr_true_stack own = stacks[i];
        own.period = (struct sr_period){SR_MAX(own.period.first, stitcher->window.first),
                                        SR_MIN(own.period.last, stitcher->window.last)};
        graft_on_threads(stitcher, index, own, graft_on_parent(stitcher, task, own));
    }
    task->count = (uint32_t)stitcher->stacks.count - task->first;
    task->done = true;
}

/* Parents first, and with no recursion, since a chain of tasks can be long. */
static void stitch_with_ancestors(struct sr_stitcher *stitcher, uint32_t index) {
    stitcher->tasks.items[index].begun = true;
    *SR_PUSH(stitcher->ancestors) = index;
    while (stitcher->ancestors.count > 0) {
        size_t count, waiting = stitcher->ancestors.count;
        const struct sr_true_stack *stacks =
            plain_stacks(stitcher, SR_LAST(stitcher->ancestors), &count);
        for (size_t i = 0; i < count && stitcher->ancestors.count == waiting; i++) {
            uint32_t parent = find_task(stitcher, stacks[i].parent, stacks[i].period);
            if (parent == SR_NO_INDEX || stitcher->tasks.items[parent].begun)
                continue;
            stitcher->tasks.items[parent].begun = true;
            *SR_PUSH(stitcher->ancestors) = parent;
        }
        if (stitcher->ancestors.count == waiting)
            stitch_task(stitcher, stitcher->ancestors.items[--stitcher->ancestors.count]);
    }
}

static void copy_plain_truth(struct sr_stitcher *stitcher) {
    const struct sr_truth *plain = plain_truth(stitcher);
    struct sr_truth own = stitcher->truth;
    SR_RESERVE(own.frames, plain->frames.count + 1);
    SR_RESERVE(own.strands, plain->strands.count + 1);
    if (stitcher->revision != stitcher->timeline->revision && plain->frames.count > 0)
        memcpy(own.frames.items, plain->frames.items,
               plain->frames.count * sizeof *own.frames.items);
    for (size_t i = 0; i < plain->strands.count; i++)
        own.strands.items[i] = plain->strands.items[i];
    own.frames.count = plain->frames.count;
    own.strands.count = plain->strands.count;
    stitcher->revision = stitcher->timeline->revision;
    stitcher->truth = *plain;
    stitcher->truth.frames = own.frames;
    stitcher->truth.strands = own.strands;
}

static void survey_strands(struct sr_stitcher *stitcher) {
    const struct sr_truth *plain = plain_truth(stitcher);
    sr_living_strands_restart(&stitcher->living, plain);
    sr_living_strands_move(&stitcher->living, plain, stitcher->window);
    SR_RESERVE(stitcher->tasks, plain->strands.count + 1);
    stitcher->stacks.count = stitcher->loop_threads.count = 0;
    for (size_t i = 0; i < stitcher->living.list.count; i++) {
        uint32_t index = stitcher->living.list.items[i];
        size_t count = 0, found = 0;
        const struct sr_true_stack *stacks = plain_stacks(stitcher, index, &count);
        stitcher->tasks.items[index] =
            (struct sr_stitched_task){.begun = plain->strands.items[index].kind != SR_STRAND_TASK};
        while (found < count && sr_truth_find_loop(plain, stacks[found].leaf) == SR_NO_INDEX)
            found++;
        if (found < count && plain->strands.items[index].kind == SR_STRAND_THREAD)
            *SR_PUSH(stitcher->loop_threads) = index;
    }
}

const struct sr_truth *sr_stitch(struct sr_stitcher *stitcher, const struct sr_timeline *timeline,
                                 struct sr_period window) {
    stitcher->timeline = timeline;
    stitcher->window = window;
    stitcher->has_ring = false;
    stitcher->operation = (struct sr_period){0, SR_FOREVER};
    copy_plain_truth(stitcher);
    survey_strands(stitcher);
    const uint32_t *living = stitcher->living.list.items;
    for (size_t i = 0; i < stitcher->living.list.count && !is_too_large(stitcher); i++)
        if (!stitcher->tasks.items[living[i]].begun)
            stitch_with_ancestors(stitcher, living[i]);
    for (size_t i = 0; i < stitcher->living.list.count; i++) {
        struct sr_strand *strand = &stitcher->truth.strands.items[living[i]];
        const struct sr_stitched_task *task = &stitcher->tasks.items[living[i]];
        if (strand->kind != SR_STRAND_TASK || task->count == 0)
            continue;
        strand->stacks.items = &stitcher->stacks.items[task->first];
        strand->stacks.count = task->count;
        strand->operations.items = &stitcher->operation;
        strand->operations.count = task->changing;
    }
    return is_too_large(stitcher) || stitcher->has_ring ? NULL : &stitcher->truth;
}

void sr_stitcher_release(struct sr_stitcher *stitcher) {
    SR_RELEASE(stitcher->truth.frames);
    SR_RELEASE(stitcher->truth.strands);
    sr_living_strands_release(&stitcher->living);
    SR_RELEASE(stitcher->loop_threads);
    SR_RELEASE(stitcher->tasks);
    SR_RELEASE(stitcher->stacks);
    SR_RELEASE(stitcher->path);
    SR_RELEASE(stitcher->ancestors);
}
