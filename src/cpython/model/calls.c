#include "cpython/model/calls.h"

#include "bugs/bugs.h"
#include "cpython/model/datastack.h"
#include "cpython/model/entry.h"
#include "cpython/model/frames.h"
#include "cpython/model/operation.h"

/* It gives way to the ordinary call when both frames do not fit in the chunk. */
static bool inlines_constructor(const struct sr_model *model, const struct sr_model_code *code) {
    return model->traits->inlines_constructors &&
           sr_datastack_has_room(model, model->init_shim.frame_size + code->frame_size);
}

static void link_constructor(struct sr_model *model, struct sr_model_code *code) {
    uint32_t size = model->init_shim.frame_size;
    struct sr_model_frame shim =
        sr_frame_build(model, &model->init_shim,
                       model->traits->constructor_moves_top_once ? sr_datastack_claim(model, size)
                                                                 : sr_datastack_push(model, size));
    sr_level_push(model, SR_LEVEL_SHIM, &shim, NULL);
    sr_chain_link(model);
    struct sr_model_frame init = sr_frame_push(model, code);
    sr_level_push(model, SR_LEVEL_FUNCTION, &init, NULL);
    sr_chain_link(model);
    sr_chain_publish(model);
}

void sr_call_link(struct sr_model *model, struct sr_model_code *code, enum sr_call_via via) {
    if (!sr_level_is_running(model) ||
        (via == SR_CALL_CONSTRUCTOR && !inlines_constructor(model, code)))
        via = SR_CALL_FROM_C;
    sr_frame_go_to(model, via == SR_CALL_FROM_C ? SR_AT_C_CALL : SR_AT_INLINED_CALL);
    if (via == SR_CALL_CONSTRUCTOR) {
        link_constructor(model, code);
        return;
    }
    /* A specialised call gives way to the generic one when it needs a new chunk. */
    if (via == SR_CALL_INLINE && !sr_datastack_has_room(model, code->frame_size))
        via = SR_CALL_GENERIC;
    struct sr_model_frame frame = sr_frame_push(model, code);
    if (via == SR_CALL_FROM_C) {
        sr_entry_enter(model, SR_LEVEL_FUNCTION, &frame, NULL);
        return;
    }
    bool published_first = via == SR_CALL_GENERIC && model->traits->publishes_before_link;
    sr_level_push(model, SR_LEVEL_FUNCTION, &frame, NULL);
    if (published_first)
        sr_chain_publish(model);
    sr_chain_link(model);
    if (!published_first)
        sr_chain_publish(model);
}

void sr_call(struct sr_model *model, struct sr_model_code *code, enum sr_call_via via) {
    sr_operation_begin(model);
    sr_call_link(model, code, via);
    sr_frame_resume(model);
    sr_operation_end(model);
}

void sr_call_fail(struct sr_model *model, struct sr_model_code *code) {
    sr_operation_begin(model);
    sr_frame_go_to(model, SR_AT_C_CALL);
    struct sr_model_frame frame = sr_frame_push(model, code);
    if (model->traits->frame_init_sets_previous)
        sr_put(model, frame.block.address, SR_FRAME_PREVIOUS, sr_level(model, 0)->current_frame);
    if (!SR_BUG(ANCHOR_NOT_ADVANCED) && !SR_BUG(ANCHOR_STAYS_ON_BINDING))
        sr_chain_move_anchor(model, frame.block.address, sr_level(model, 0)->current_frame);
    sr_frame_clear(model, &frame);
    sr_frame_pop(model, &frame);
    sr_operation_end(model);
}

void sr_call_hand_over(struct sr_model *model, const struct sr_model_frame *frame,
                       uint64_t frame_object) {
    if (frame_object == 0)
        return;
    uint64_t copy = frame_object + sr_at(model, SR_FRAME_OBJECT_STORAGE);
    sr_put(model, frame->block.address, SR_FRAME_FRAME_OBJ, 0);
    sr_frame_copy_to(model, frame, copy, sr_level(model, 0)->current_frame);
    sr_put(model, frame_object, SR_FRAME_OBJECT_FRAME, copy);
    sr_put(model, copy, SR_FRAME_OWNER, SR_OWNER_FRAME_OBJECT);
}

void sr_call_return(struct sr_model *model, uint64_t frame_object,
                    struct sr_model_code *finalizer) {
    sr_operation_begin(model);
    struct sr_model_frame frame = sr_level_pop(model).frame;
    sr_entry_return_to_caller(model);
    sr_chain_move_anchor(model, frame.block.address, sr_level(model, 0)->current_frame);
    sr_call_hand_over(model, &frame, frame_object);
    if (finalizer == NULL) {
        sr_frame_clear(model, &frame);
        sr_frame_pop(model, &frame);
    } else {
        sr_level_push(model, SR_LEVEL_DYING, &frame, NULL);
    }
    sr_operation_end(model);
    if (finalizer != NULL)
        sr_call(model, finalizer, SR_CALL_FROM_C);
}

void sr_call_end_frame(struct sr_model *model) {
    sr_operation_begin(model);
    struct sr_model_frame frame = sr_level_pop(model).frame;
    sr_frame_clear(model, &frame);
    sr_frame_pop(model, &frame);
    sr_operation_end(model);
}
