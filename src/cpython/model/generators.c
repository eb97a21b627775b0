#include "cpython/model/generators.h"

#include "bugs/bugs.h"
#include "cpython/model/action_log.h"
#include "cpython/model/calls.h"
#include "cpython/model/datastack.h"
#include "cpython/model/entry.h"
#include "cpython/model/frames.h"
#include "cpython/model/heap.h"
#include "cpython/model/operation.h"

void sr_generator_set_state(struct sr_model *model, struct sr_model_generator *generator,
                            enum sr_generator_state state) {
    static const int8_t numberings[][6] = {
        [SR_STATES_ONE_SUSPENDED] = {-2, -1, -1, 0, 1, 4},
        [SR_STATES_TWO_SUSPENDED] = {-3, -2, -1, 0, 1, 4},
        [SR_STATES_FROM_ZERO] = {0, 1, 2, 4, 5, 5},
    };
    const int8_t *values = numberings[model->traits->generator_states];
    generator->state = state;
    sr_put(model, generator->block.address, SR_GENERATOR_STATE, (uint8_t)values[state]);
}

static void put_previous(struct sr_model *model, const struct sr_model_generator *generator,
                         uint64_t previous) {
    sr_put(model, generator->frame.block.address, SR_FRAME_PREVIOUS, previous);
}

static void move_anchor_to_top(struct sr_model *model, uint64_t frame, bool site_is_broken) {
    if (!site_is_broken && !SR_BUG(ANCHOR_NOT_ADVANCED))
        sr_chain_move_anchor(model, frame, sr_level(model, 0)->current_frame);
}

static void make_object(struct sr_model *model, struct sr_model_generator *generator,
                        const struct sr_model_frame *frame) {
    struct sr_model_code *code = frame->code;
    uint32_t frame_offset = sr_at(model, SR_GENERATOR_FRAME);
    *generator = (struct sr_model_generator){
        .exists = true,
        .block = sr_model_allocate(model, SR_KIND_GENERATOR, frame_offset + code->frame_size,
                                   code->truth),
        .frame = *frame,
    };
    code->users++;
    sr_image_start_object(model, frame_offset, code->generator_type);
    sr_image_set(model, SR_GENERATOR_CODE, code->block.address);
    sr_image_set(model, SR_GENERATOR_NAME, code->name.address);
    sr_image_set(model, SR_GENERATOR_QUALNAME,
                 (code->qualname.address != 0 ? code->qualname : code->name).address);
    sr_image_put(model, generator->block.address);
    sr_generator_set_state(model, generator, SR_GEN_CLEARED);
    generator->frame.block =
        sr_block_begin(model, SR_KIND_FRAME, generator->block.address + frame_offset,
                       code->frame_size, code->truth);
}

void sr_generator_create(struct sr_model *model, struct sr_model_generator *generator,
                         struct sr_model_code *code) {
    sr_operation_begin(model);
    sr_call_link(model, code, SR_CALL_INLINE);
    sr_frame_go_to_index(model,
                         model->traits->instruction_is_last_done ? 0 : 1); /* RETURN_GENERATOR */
    struct sr_model_frame frame = sr_level_pop(model).frame;
    make_object(model, generator, &frame);
    sr_frame_copy_to(model, &frame, generator->frame.block.address,
                     sr_level(model, 0)->current_frame);
    sr_generator_set_state(model, generator, SR_GEN_CREATED);
    sr_put(model, generator->frame.block.address, SR_FRAME_OWNER, SR_OWNER_GENERATOR);
    move_anchor_to_top(model, frame.block.address, SR_BUG(ANCHOR_STAYS_ON_CREATE));
    sr_frame_end(model, &frame); /* while it is still the current frame */
    bool owes_limit = sr_datastack_pop(model, frame.block.address, model->traits->pop_after_create);
    sr_chain_publish(model);
    if (owes_limit)
        sr_datastack_put_limit(model);
    sr_operation_end(model);
}

static void link_inline(struct sr_model *model, struct sr_model_generator *generator) {
    sr_level_push(model, SR_LEVEL_GENERATOR, &generator->frame, generator);
    if (model->traits->publishes_before_link)
        sr_chain_publish(model);
    sr_chain_link(model);
    if (!model->traits->publishes_before_link)
        sr_chain_publish(model);
}

/* What it awaits is the first value above the locals. 3.15 keeps an index above that. */
static uint64_t depth_at_await(const struct sr_model *model,
                               const struct sr_model_generator *generator) {
    return generator->frame.code->locals + model->traits->awaited_from_top;
}

static uint64_t slot_of(const struct sr_model *model, const struct sr_model_generator *generator,
                        uint64_t depth) {
    return generator->frame.block.address + sr_at(model, SR_FRAME_LOCALSPLUS) + depth * SR_WORD;
}

static void put_depth(struct sr_model *model, const struct sr_model_generator *generator,
                      uint64_t depth) {
    sr_put(model, generator->frame.block.address, SR_FRAME_STACKTOP, depth);
    sr_put(model, generator->frame.block.address, SR_FRAME_STACKPOINTER,
           slot_of(model, generator, depth));
}

/* Until its state changes, the coroutine seems to await None. */
static void push_sent_value(struct sr_model *model, const struct sr_model_generator *generator) {
    uint64_t none = sr_frame_reference(model, model->none, true);
    sr_put_bytes(model, slot_of(model, generator, depth_at_await(model, generator)), &none,
                 SR_WORD);
    put_depth(model, generator, depth_at_await(model, generator) + 1);
}

static void resume_one(struct sr_model *model, struct sr_model_generator *generator, bool from_c) {
    bool moves_on = generator->state != SR_GEN_CREATED && generator->delegate == NULL;
    sr_operation_begin(model);
    sr_frame_go_to(model, from_c ? SR_AT_C_CALL : SR_AT_INLINED_CALL);
    if (generator->frame.code->awaits && generator->state == SR_GEN_DELEGATING &&
        (from_c ? model->traits->saves_sent_value_from_c : model->traits->saves_sent_value_inline))
        push_sent_value(model, generator);
    if (model->traits->resume_links_first)
        put_previous(model, generator, sr_level(model, 0)->current_frame);
    sr_generator_set_state(model, generator, SR_GEN_EXECUTING);
    if (from_c)
        sr_entry_enter(model, SR_LEVEL_GENERATOR, &generator->frame, generator);
    else
        link_inline(model, generator);
    struct sr_model_frame *frame = &sr_level(model, 0)->frame;
    frame->statement = (frame->statement + moves_on) % frame->code->statements;
    sr_frame_resume(model);
    sr_operation_end(model);
}

void sr_generator_set_awaited(struct sr_model *model, uint64_t object) {
    struct sr_model_generator *generator = sr_level(model, 0)->generator;
    if (generator->awaited.address == 0)
        generator->awaited = sr_block_begin(
            model, SR_KIND_AWAITED, slot_of(model, generator, generator->frame.code->locals),
            SR_WORD, generator->frame.code->truth);
    sr_put(model, generator->awaited.address, SR_AWAITED_OBJECT, object);
    put_depth(model, generator, depth_at_await(model, generator));
}

/* Up to 3.13 a running frame's depth is -1, and the true one is saved after the state. */
static void suspend_coroutine(struct sr_model *model, struct sr_model_generator *coroutine) {
    bool saves_late = sr_has(model, SR_FRAME_STACKTOP);
    put_depth(model, coroutine, saves_late ? UINT64_MAX : depth_at_await(model, coroutine));
    sr_generator_set_state(model, coroutine, SR_GEN_DELEGATING);
    if (saves_late)
        put_depth(model, coroutine, depth_at_await(model, coroutine));
}

void sr_generator_resume(struct sr_model *model, struct sr_model_generator *generator,
                         enum sr_resume_via via) {
    if (via == SR_RESUME_DELEGATE) {
        generator->delegator = sr_level(model, 0)->generator;
        generator->delegator->delegate = generator;
        sr_generator_set_awaited(
            model,
            (generator->wrapper.address != 0 ? generator->wrapper : generator->block).address);
    }
    if (via == SR_RESUME_LOOP && !model->traits->inlines_generator_loops)
        via = SR_RESUME_FROM_C;
    for (; generator != NULL; generator = generator->delegate, via = SR_RESUME_DELEGATE)
        resume_one(model, generator,
                   via == SR_RESUME_FROM_C || !model->traits->inlines_generators ||
                       generator->wrapper.address != 0 || !sr_level_is_running(model));
}

void sr_generator_yield(struct sr_model *model) {
    sr_operation_begin(model);
    sr_frame_go_to(model, SR_AT_YIELD);
    struct sr_model_generator *generator = sr_level_pop(model).generator;
    enum sr_generator_state state = generator->delegate == NULL && !generator->frame.code->awaits
                                        ? SR_GEN_SUSPENDED
                                        : SR_GEN_DELEGATING;
    if (!model->traits->generator_state_is_lock && generator->frame.code->awaits)
        suspend_coroutine(model, generator);
    else if (!model->traits->generator_state_is_lock)
        sr_generator_set_state(model, generator, state);
    move_anchor_to_top(model, generator->frame.block.address, SR_BUG(ANCHOR_STAYS_ON_YIELD));
    if (model->traits->yield_unlinks_first)
        put_previous(model, generator, 0); /* so the chain is cut for an instant */
    sr_entry_return_to_caller(model);
    if (!model->traits->yield_unlinks_first)
        put_previous(model, generator, 0);
    if (model->traits->generator_state_is_lock)
        sr_generator_set_state(model, generator, state);
    sr_operation_end(model);
}

void sr_generator_free(struct sr_model *model, struct sr_model_generator *generator) {
    if (!generator->frame.code->awaits)
        sr_note_action(model, SR_DO_DROP_GENERATOR, generator->frame.code->slot, 0);
    if (generator->delegator != NULL)
        generator->delegator->delegate = NULL;
    sr_put(model, generator->block.address, SR_OBJECT_REFCOUNT, 0);
    sr_frame_clear(model, &generator->frame);
    generator->frame.code->users--;
    sr_object_end(model, generator->frame.block.object);
    if (generator->awaited.address != 0)
        sr_object_end(model, generator->awaited.object);
    sr_model_deallocate(model, &generator->wrapper);
    sr_model_deallocate(model, &generator->block);
    generator->exists = false;
}

void sr_generator_finish(struct sr_model *model, uint64_t frame_object) {
    sr_operation_begin(model);
    struct sr_model_generator *generator = sr_level_pop(model).generator;
    sr_entry_return_to_caller(model);
    sr_chain_move_anchor(model, generator->frame.block.address, sr_level(model, 0)->current_frame);
    if (model->traits->return_completes_first) {
        sr_generator_set_state(model, generator, SR_GEN_COMPLETED);
        put_previous(model, generator, 0);
    }
    sr_generator_set_state(model, generator, SR_GEN_CLEARED);
    if (!model->traits->return_completes_first)
        put_previous(model, generator, 0);
    sr_call_hand_over(model, &generator->frame, frame_object);
    if (!generator->held_by_task)
        sr_generator_free(model, generator);
    sr_operation_end(model);
}

void sr_generator_link_for_throw(struct sr_model *model, struct sr_model_generator *generator) {
    bool links = generator->delegate != NULL || model->traits->throw_links_for_methods;
    sr_operation_begin(model);
    sr_frame_go_to(model, SR_AT_C_CALL);
    if (model->traits->generator_state_is_lock)
        sr_generator_set_state(model, generator, SR_GEN_EXECUTING);
    sr_level_push(model, links ? SR_LEVEL_LINKED : SR_LEVEL_MARKED, &generator->frame, generator);
    if (links) {
        sr_chain_link(model);
        sr_chain_publish(model);
    }
    if (!model->traits->generator_state_is_lock)
        sr_generator_set_state(model, generator, SR_GEN_EXECUTING);
    sr_operation_end(model);
}

void sr_generator_unlink_after_throw(struct sr_model *model, bool through_method, bool runs_next) {
    bool linked = sr_level(model, 0)->kind == SR_LEVEL_LINKED;
    sr_operation_begin(model);
    struct sr_model_generator *generator = sr_level_pop(model).generator;
    if (!model->traits->generator_state_is_lock)
        sr_generator_set_state(model, generator, SR_GEN_DELEGATING);
    move_anchor_to_top(model, generator->frame.block.address,
                       through_method ? SR_BUG(ANCHOR_STAYS_ON_THROW_METHOD)
                                      : SR_BUG(ANCHOR_STAYS_ON_THROW));
    if (linked) {
        sr_chain_publish(model);
        put_previous(model, generator, 0);
    }
    if (model->traits->generator_state_is_lock && !runs_next)
        sr_generator_set_state(model, generator, SR_GEN_DELEGATING);
    sr_operation_end(model);
}

void sr_generator_discard(struct sr_model *model, struct sr_model_generator *generator) {
    sr_operation_begin(model);
    sr_frame_go_to(model, SR_AT_C_CALL);
    if (!model->traits->generator_state_is_lock)
        sr_generator_set_state(model, generator, SR_GEN_COMPLETED);
    else if (generator->state != SR_GEN_CREATED)
        sr_generator_set_state(model, generator, SR_GEN_EXECUTING);
    if (model->traits->close_clears_suspended)
        sr_generator_set_state(model, generator, SR_GEN_CLEARED);
    if (!SR_BUG(ANCHOR_NOT_ADVANCED) && !SR_BUG(ANCHOR_STAYS_ON_CLEAR))
        sr_chain_move_anchor(model, generator->frame.block.address, 0);
    put_previous(model, generator, 0);
    sr_generator_free(model, generator);
    sr_operation_end(model);
}
