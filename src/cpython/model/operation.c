#include "cpython/model/operation.h"

#include "cpython/model/task_truth.h"

static struct sr_strand *thread_strand(struct sr_model *model) {
    return &model->timeline->truth.strands.items[model->thread->strand];
}

void sr_operation_begin(struct sr_model *model) {
    sr_strand_begin(thread_strand(model), sr_timeline_end(model->timeline));
}

void sr_operation_end(struct sr_model *model) {
    sr_set_true_leaf(model, sr_level(model, 0)->true_leaf);
    sr_task_follow_operation(model);
    sr_strand_end(thread_strand(model), sr_timeline_end(model->timeline));
}

void sr_set_true_leaf(struct sr_model *model, uint32_t leaf) {
    sr_strand_set_stack(thread_strand(model), leaf);
}
