#include "cpython/model/frames.h"

#include "cpython/model/code.h"
#include "cpython/model/datastack.h"
#include "cpython/model/heap.h"
#include "cpython/model/operation.h"

enum { NULL_REFERENCE = 1 };

uint64_t sr_frame_reference(const struct sr_model *model, uint64_t object, bool immortal) {
    /* Free-threaded code and functions have deferred counts, and are tagged like immortals. */
    return object | (model->traits->stack_refs && (immortal || model->layout->free_threaded));
}

static uint64_t instruction_of(const struct sr_model *model, const struct sr_model_frame *frame) {
    return sr_code_bytecode(model, frame->code, frame->copy) +
           (uint64_t)((int64_t)frame->index * SR_UNIT_SIZE);
}

static void fill(struct sr_model *model, const struct sr_model_frame *frame, uint64_t address) {
    uint64_t locals = address + sr_at(model, SR_FRAME_LOCALSPLUS);
    sr_put(model, address, SR_FRAME_FUNCTION, sr_frame_reference(model, model->function, false));
    sr_put(model, address, SR_FRAME_EXECUTABLE,
           sr_frame_reference(model, frame->code->block.address, frame->code == &model->init_shim));
    sr_put(model, address, SR_FRAME_GLOBALS, model->globals);
    sr_put(model, address, SR_FRAME_BUILTINS, model->globals);
    sr_put(model, address, SR_FRAME_LOCALS, 0);
    sr_put(model, address, SR_FRAME_FRAME_OBJ, 0);
    sr_put(model, address, SR_FRAME_STACKTOP, frame->code->locals);
    sr_put(model, address, SR_FRAME_STACKPOINTER, locals + (uint64_t)frame->code->locals * SR_WORD);
    sr_put(model, address, SR_FRAME_INSTRUCTION, instruction_of(model, frame));
    sr_put(model, address, SR_FRAME_TLBC_INDEX, frame->copy);
    sr_put(model, address, SR_FRAME_RETURN_OFFSET, 0);
    sr_put(model, address, SR_FRAME_IS_ENTRY, 0);
    sr_put(model, address, SR_FRAME_OWNER, SR_OWNER_THREAD);
    uint64_t values[] = {sr_frame_reference(model, model->none, true),
                         model->traits->stack_refs ? NULL_REFERENCE : 0};
    sr_put_bytes(model, locals, values, sizeof values);
}

static uint32_t thread_copy(const struct sr_model *model) {
    return sr_has(model, SR_FRAME_TLBC_INDEX) ? model->thread->index : 0;
}

struct sr_model_frame sr_frame_build(struct sr_model *model, struct sr_model_code *code,
                                     uint64_t address) {
    struct sr_model_frame frame = {
        .block = sr_block_begin(model, SR_KIND_FRAME, address, code->frame_size, code->truth),
        .code = code,
        .activation = model->next_activation++,
        .index = model->traits->instruction_is_last_done ? -1 : 0,
        .copy = sr_code_bytecode(model, code, thread_copy(model)) != 0 ? thread_copy(model) : 0,
    };
    code->users++;
    if (model->traits->frame_init_sets_previous)
        sr_put(model, address, SR_FRAME_PREVIOUS, 0);
    fill(model, &frame, address);
    return frame;
}

struct sr_model_frame sr_frame_push(struct sr_model *model, struct sr_model_code *code) {
    return sr_frame_build(model, code, sr_datastack_push(model, code->frame_size));
}

void sr_frame_copy_to(struct sr_model *model, const struct sr_model_frame *frame, uint64_t address,
                      uint64_t previous) {
    if (!model->traits->frame_init_sets_previous)
        sr_put(model, address, SR_FRAME_PREVIOUS, previous);
    fill(model, frame, address);
    sr_put(model, address, SR_FRAME_PREVIOUS, 0);
}

void sr_frame_clear(struct sr_model *model, const struct sr_model_frame *frame) {
    if (!model->traits->clears_dead_frames)
        return;
    sr_put(model, frame->block.address, SR_FRAME_FUNCTION, NULL_REFERENCE);
    sr_put(model, frame->block.address, SR_FRAME_EXECUTABLE, NULL_REFERENCE);
}

void sr_frame_end(struct sr_model *model, const struct sr_model_frame *frame) {
    frame->code->users--;
    sr_object_end(model, frame->block.object);
}

void sr_frame_pop(struct sr_model *model, const struct sr_model_frame *frame) {
    sr_frame_end(model, frame);
    sr_datastack_pop(model, frame->block.address, SR_POP_USUAL);
}

struct sr_block sr_frame_make_object(struct sr_model *model, const struct sr_model_frame *frame) {
    uint32_t header = sr_at(model, SR_FRAME_OBJECT_STORAGE);
    struct sr_block object = sr_model_allocate(
        model, SR_KIND_FRAME_OBJECT, header + frame->code->frame_size, frame->code->truth);
    sr_image_start_object(model, header, SR_TYPE_FRAME);
    sr_image_set(model, SR_FRAME_OBJECT_FRAME, frame->block.address);
    sr_image_put(model, object.address);
    sr_put(model, frame->block.address, SR_FRAME_FRAME_OBJ, object.address);
    return object;
}

/* Renews the top level's true frame after its instruction has moved. */
static void show_top_level(struct sr_model *model) {
    struct sr_truth *truth = &model->timeline->truth;
    struct sr_level *level = sr_level(model, 0);
    const struct sr_model_frame *frame = &level->frame;
    if (level->generator == NULL && frame->index < frame->code->first_traceable)
        return;
    struct sr_true_frame shown = {sr_level(model, 1)->true_leaf, frame->code->truth,
                                  sr_bytecode_line(frame->code, frame->index), frame->activation};
    if (level->true_leaf != shown.caller) {
        if (truth->frames.items[level->true_leaf].line == shown.line)
            return;
        shown.caller = truth->frames.items[level->true_leaf].caller;
    } else if (level->kind == SR_LEVEL_LINKED && !model->traits->inlines_generators) {
        shown.caller = sr_truth_add_native(truth, shown.caller); /* as for all its generators */
    }
    level->true_leaf = sr_truth_add_frame(truth, shown);
    sr_set_true_leaf(model, level->true_leaf);
}

void sr_level_push(struct sr_model *model, enum sr_level_kind kind,
                   const struct sr_model_frame *frame, struct sr_model_generator *generator) {
    struct sr_level level = *sr_level(model, 0);
    level.kind = kind;
    level.frame = *frame;
    level.generator = generator;
    bool linked = kind != SR_LEVEL_DYING && kind != SR_LEVEL_MARKED;
    if (linked && frame->block.address != 0)
        level.current_frame = frame->block.address;
    *SR_PUSH(model->thread->levels) = level;
    if (linked && kind != SR_LEVEL_ENTRY)
        show_top_level(model);
}

struct sr_level sr_level_pop(struct sr_model *model) {
    struct sr_level level = model->thread->levels.items[--model->thread->levels.count];
    if (level.generator != NULL)
        level.generator->frame = level.frame;
    sr_set_true_leaf(model, sr_level(model, 0)->true_leaf);
    return level;
}

bool sr_level_is_running(const struct sr_model *model) {
    enum sr_level_kind kind = sr_level(model, 0)->kind;
    return kind == SR_LEVEL_FUNCTION || kind == SR_LEVEL_GENERATOR;
}

void sr_chain_publish(struct sr_model *model) {
    const struct sr_level *top = sr_level(model, 0);
    sr_put(model, top->cframe, SR_CFRAME_CURRENT_FRAME, top->current_frame);
    sr_put(model, model->thread->block.address, SR_THREAD_CURRENT_FRAME, top->current_frame);
}

void sr_chain_link(struct sr_model *model) {
    sr_put(model, sr_level(model, 0)->current_frame, SR_FRAME_PREVIOUS,
           sr_level(model, 1)->current_frame);
}

void sr_chain_move_anchor(struct sr_model *model, uint64_t frame, uint64_t caller) {
    if (!sr_has(model, SR_THREAD_ANCHOR))
        return;
    uint64_t anchor = model->thread->block.address + sr_at(model, SR_THREAD_ANCHOR);
    uint64_t sequence = model->thread->block.address + sr_at(model, SR_THREAD_ANCHOR_SEQ);
    sr_put_event(model, (struct sr_event){anchor, frame, SR_WORD, .field = SR_THREAD_ANCHOR,
                                          .kind = SR_EVENT_TEST});
    sr_put_event(model, (struct sr_event){sequence, 1, SR_WORD, .field = SR_THREAD_ANCHOR_SEQ,
                                          .kind = SR_EVENT_ADD, .guarded = true});
    sr_put_event(model, (struct sr_event){anchor, caller, SR_WORD, .field = SR_THREAD_ANCHOR,
                                          .guarded = true});
}

void sr_frame_go_to_index(struct sr_model *model, int32_t index) {
    struct sr_model_frame *frame = &sr_level(model, 0)->frame;
    if (!sr_level_is_running(model) || frame->index == index)
        return;
    frame->index = index;
    sr_put(model, frame->block.address, SR_FRAME_INSTRUCTION, instruction_of(model, frame));
    show_top_level(model);
}

void sr_frame_go_to(struct sr_model *model, enum sr_position position) {
    const struct sr_model_frame *frame = &sr_level(model, 0)->frame;
    if (sr_level_is_running(model))
        sr_frame_go_to_index(model,
                             sr_bytecode_index(model, frame->code, frame->statement, position));
}

void sr_frame_resume(struct sr_model *model) {
    struct sr_model_frame *frame = &sr_level(model, 0)->frame;
    sr_frame_go_to_index(model, SR_MAX(frame->index, frame->code->first_traceable));
    if (frame->copy != thread_copy(model)) {
        frame->copy = thread_copy(model);
        if (sr_code_bytecode(model, frame->code, frame->copy) == 0)
            sr_code_make_copy(model, frame->code, frame->copy);
        sr_put(model, frame->block.address, SR_FRAME_TLBC_INDEX, frame->copy);
        sr_put(model, frame->block.address, SR_FRAME_INSTRUCTION, instruction_of(model, frame));
    }
    sr_frame_go_to(model, SR_AT_START);
}
