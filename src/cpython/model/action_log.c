#include "cpython/model/action_log.h"

#include "cpython/model/async_state.h"

uint32_t sr_thread_number(const struct sr_model *model, const struct sr_model_thread *thread) {
    return (uint32_t)(model->timeline->truth.strands.items[thread->strand].id - SR_MODEL_FIRST_TID +
                      1);
}

void sr_note_action(struct sr_model *model, enum sr_action_kind kind, size_t subject,
                    size_t manner) {
    if (model->options.actions == NULL || model->thread == NULL)
        return;
    const struct sr_model_frame *frame = &sr_level(model, 0)->frame;
    bool in_greenlet = model->async->has_greenlets && model->thread == &model->threads[0];
    bool in_loop =
        frame->code != NULL && model->timeline->truth.codes.items[frame->code->truth].loop;
    *SR_PUSH(*model->options.actions) = (struct sr_action){
        kind,
        (uint32_t)subject,
        (uint32_t)manner,
        .step = model->step,
        .instant = sr_timeline_end(model->timeline),
        .thread = sr_thread_number(model, model->thread),
        .interpreter = (uint32_t)model->thread->interpreter->id,
        .greenlet = in_greenlet ? (uint32_t)model->async->current_greenlet + 1 : 1,
        .activation = frame->activation,
        .code = in_loop               ? SR_LOOP_CODE
                : frame->code == NULL ? 0
                                      : (uint32_t)(frame->code - model->codes),
    };
}
