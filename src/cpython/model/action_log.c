#include "cpython/model/action_log.h"

#include "cpython/model/async_state.h"

void sr_note_action(struct sr_model *model, enum sr_action_kind kind, size_t subject,
                    size_t manner) {
    if (model->options.actions == NULL || model->thread == NULL)
        return;
    const struct sr_model_frame *frame = &sr_level(model, 0)->frame;
    bool in_greenlet = model->async->has_greenlets && model->thread == &model->threads[0];
    *SR_PUSH(*model->options.actions) = (struct sr_action){
        kind,
        (uint32_t)subject,
        (uint32_t)manner,
        .step = model->step,
        .instant = sr_timeline_end(model->timeline),
        .thread = model->thread->number,
        .interpreter = (uint32_t)model->thread->interpreter->id,
        .greenlet = in_greenlet ? (uint32_t)model->async->current_greenlet + 1 : 1,
        .activation = frame->activation,
        .code = frame->code == NULL ? 0 : frame->code->slot,
    };
}
