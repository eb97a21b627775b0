#include "cpython/model/task_truth.h"

#include "cpython/model/bytecode.h"

static struct sr_strand *strand_of(struct sr_model *model, uint32_t strand) {
    return &model->timeline->truth.strands.items[strand];
}

static uint32_t build_await_chain(struct sr_model *model, const struct sr_model_task *task) {
    uint32_t leaf = SR_NO_INDEX;
    for (const struct sr_model_generator *link = task->coroutine; link != NULL;
         link = link->delegate) {
        const struct sr_model_frame *frame = &link->frame;
        leaf = sr_truth_add_frame(
            &model->timeline->truth,
            (struct sr_true_frame){leaf, frame->code->truth,
                                   sr_bytecode_line(frame->code, frame->index), frame->activation});
    }
    return leaf;
}

void sr_task_add_strand(struct sr_model *model, struct sr_model_task *task, struct sr_slice name) {
    struct sr_truth *truth = &model->timeline->truth;
    task->strand = sr_truth_add_strand(truth, SR_STRAND_TASK, task->block.address);
    SR_LAST(truth->strands).name = sr_truth_add_text(truth, name);
    SR_LAST(truth->strands).interpreter = (int64_t)model->thread->interpreter->id;
    sr_task_begin(model, task);
}

void sr_task_begin(struct sr_model *model, struct sr_model_task *task) {
    if (task->phase != SR_TASK_DONE)
        sr_strand_begin(strand_of(model, task->strand), sr_timeline_end(model->timeline));
}

void sr_task_end(struct sr_model *model, struct sr_model_task *task) {
    struct sr_strand *strand = strand_of(model, task->strand);
    if (task->phase == SR_TASK_DONE)
        return;
    strand->parent = task->parent == NULL ? 0 : task->parent->block.address;
    sr_strand_set_stack(strand, strand->stacks.count == 0 ? build_await_chain(model, task)
                                                          : SR_LAST(strand->stacks).leaf);
    sr_strand_end(strand, sr_timeline_end(model->timeline));
}

/* The stack from `leaf` down to the task's coroutine, or SR_NO_INDEX if that is not in it.
 * Copies are remembered, so that a deep stack is not copied for each call. */
static uint32_t copy_own_part(struct sr_model *model, const struct sr_model_task *task,
                              uint32_t leaf) {
    struct sr_model_async *async = model->async;
    struct sr_truth *truth = &model->timeline->truth;
    while (async->copies.count < truth->frames.count)
        *SR_PUSH(async->copies) = (struct sr_frame_copy){SR_NO_INDEX, SR_NO_INDEX};
    uint32_t copy = SR_NO_INDEX;
    async->path.count = 0;
    for (uint32_t frame = leaf;; frame = truth->frames.items[frame].caller) {
        if (frame == SR_NO_INDEX)
            return SR_NO_INDEX;
        if (async->copies.items[frame].strand == task->strand) {
            copy = async->copies.items[frame].frame;
            break;
        }
        *SR_PUSH(async->path) = frame;
        if (truth->frames.items[frame].activation == task->coroutine->frame.activation)
            break;
    }
    for (; async->path.count > 0; async->path.count--) {
        struct sr_true_frame frame = truth->frames.items[SR_LAST(async->path)];
        frame.caller = copy;
        copy = sr_truth_add_frame(truth, frame);
        async->copies.items[SR_LAST(async->path)] = (struct sr_frame_copy){task->strand, copy};
    }
    return copy;
}

/* Gives the thread's stack to the tasks in async->nest. Each copies from the one that started it,
 * so a frame is only ever copied for one task, which is all that is remembered. */
static void pass_inwards(struct sr_model *model, uint32_t leaf) {
    for (size_t i = model->async->nest.count; i > 0 && leaf != SR_NO_INDEX; i--) {
        const struct sr_model_task *task = model->async->nest.items[i - 1];
        leaf = copy_own_part(model, task, leaf);
        if (leaf != SR_NO_INDEX)
            sr_strand_set_stack(strand_of(model, task->strand), leaf);
    }
}

static void end_followed_operation(struct sr_model *model, const struct sr_model_task *task) {
    struct sr_strand *strand = strand_of(model, task->strand);
    if (task->coroutine->state == SR_GEN_DELEGATING)
        sr_strand_set_stack(strand, build_await_chain(model, task));
    if (task->coroutine->state == SR_GEN_CLEARED)
        sr_strand_end_and_vanish(strand, sr_timeline_end(model->timeline));
    else
        sr_strand_end(strand, sr_timeline_end(model->timeline));
}

void sr_task_follow_operation(struct sr_model *model) {
    struct sr_model_async *async = model->async;
    if (*sr_running_task(model) == NULL)
        return;
    const struct sr_strand *thread = strand_of(model, model->thread->strand);
    sr_instant began = SR_LAST(thread->operations).first;
    async->nest.count = 0;
    for (const struct sr_model_task *task = *sr_running_task(model); task != NULL;
         task = task->outer) {
        struct sr_strand *strand = strand_of(model, task->strand);
        if (SR_LAST(strand->stacks).period.last != SR_FOREVER)
            continue; /* it has finished, and its thread is on the way out of it */
        sr_strand_begin(strand, began);
        *SR_PUSH(async->nest) = task;
    }
    size_t first = thread->stacks.count;
    while (first > 0 && thread->stacks.items[first - 1].period.first > began)
        first--;
    for (size_t i = first; i < thread->stacks.count; i++)
        pass_inwards(model, thread->stacks.items[i].leaf);
    for (size_t i = 0; i < async->nest.count; i++)
        end_followed_operation(model, async->nest.items[i]);
}

size_t sr_task_running_count(const struct sr_model *model) {
    size_t count = 0;
    for (const struct sr_model_task *task = *sr_running_task(model); task != NULL;
         task = task->outer)
        count++;
    return count;
}
