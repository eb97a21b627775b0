#include "cpython/model/entry.h"

#include "cpython/model/code.h"
#include "cpython/model/frames.h"
#include "cpython/model/operation.h"

/* The C stack grows down by slots, and is mapped a segment at a time. */
enum { SLOT_SIZE = 512, SLOTS_IN_SEGMENT = 32, SEGMENT_SIZE = SLOT_SIZE * SLOTS_IN_SEGMENT };
enum { CFRAME_IN_SLOT = 32, ENTRY_FRAME_IN_SLOT = 64, USED_WORDS = 24 };

/* Only a new thread can take over addresses: a real stack has all of its own from the start. */
static uint64_t map_segment(struct sr_model *model, bool new_thread) {
    struct sr_model_heap *heap = &model->heap;
    uint64_t segment = new_thread && heap->idle_stacks.count > 0
                           ? heap->idle_stacks.items[--heap->idle_stacks.count]
                           : (heap->lowest_stack -= SEGMENT_SIZE);
    sr_put_event(model, (struct sr_event){segment, .size = SEGMENT_SIZE, .kind = SR_EVENT_MAP});
    return segment;
}

static void add_slot_below(struct sr_model_thread *thread, uint64_t above) {
    *SR_PUSH(thread->c_slots) = (struct sr_c_slot){above - SLOT_SIZE, SR_NO_INDEX, SR_NO_INDEX};
}

void sr_entry_make_stack(struct sr_model *model) {
    add_slot_below(model->thread, map_segment(model, true) + SEGMENT_SIZE);
}

static struct sr_c_slot *take_slot(struct sr_model *model) {
    struct sr_model_thread *thread = model->thread;
    if (thread->c_depth == thread->c_slots.count)
        add_slot_below(thread, thread->c_depth % SLOTS_IN_SEGMENT == 0
                                   ? map_segment(model, false) + SEGMENT_SIZE
                                   : SR_LAST(thread->c_slots).address);
    return &thread->c_slots.items[thread->c_depth++];
}

/* The same caller finds the slot as it left it. Another reaches it through other C functions,
 * whose saved registers hold pointers to older frames, or else zeros and the thread state. */
static void fill_slot_with_garbage(struct sr_model *model, struct sr_c_slot *slot) {
    uint32_t caller = sr_level(model, 0)->frame.activation;
    if (slot->last_caller == caller)
        return;
    slot->last_caller = caller;
    uint64_t older_frame = model->thread->levels.count > 1 ? sr_level(model, 1)->current_frame : 0;
    uint64_t garbage[USED_WORDS];
    for (size_t i = 0; i < USED_WORDS; i++)
        garbage[i] = older_frame != 0 && caller % 3 != 2 ? older_frame
                                                         : i % 2 * model->thread->block.address;
    sr_put_bytes(model, slot->address, garbage, sizeof garbage);
}

static void fill_entry_frame(struct sr_model *model, uint64_t address) {
    sr_put(model, address, SR_FRAME_EXECUTABLE, sr_frame_reference(model, model->none, true));
    sr_put(model, address, SR_FRAME_INSTRUCTION, model->entry_instruction);
    sr_put(model, address, SR_FRAME_STACKTOP, 0);
    sr_put(model, address, SR_FRAME_STACKPOINTER, address + sr_at(model, SR_FRAME_LOCALSPLUS));
    sr_put(model, address, SR_FRAME_RETURN_OFFSET, 0);
    sr_put(model, address, SR_FRAME_OWNER, SR_OWNER_ENTRY);
}

/* Its cframe and its entry frame still hold whatever the C stack did. */
static void push_entry_level(struct sr_model *model) {
    struct sr_c_slot *slot = take_slot(model);
    struct sr_model_frame entry = {.block.object = SR_NO_INDEX};
    fill_slot_with_garbage(model, slot);
    if (model->traits->entry_owners > 0)
        entry.block = sr_block_begin(model, SR_KIND_FRAME, slot->address + ENTRY_FRAME_IN_SLOT,
                                     sr_at(model, SR_FRAME_SIZE), SR_NO_INDEX);
    sr_level_push(model, SR_LEVEL_ENTRY, &entry, NULL);
    struct sr_level *level = sr_level(model, 0);
    if (sr_has(model, SR_THREAD_CFRAME)) {
        level->cframe = slot->address + CFRAME_IN_SLOT;
        slot->cframe_object = sr_block_begin(model, SR_KIND_CFRAME, level->cframe,
                                             sr_at(model, SR_CFRAME_SIZE), SR_NO_INDEX)
                                  .object;
    }
    level->true_leaf = sr_truth_add_native(&model->timeline->truth, level->true_leaf);
    sr_set_true_leaf(model, level->true_leaf);
}

static void publish_cframe(struct sr_model *model) {
    sr_put(model, model->thread->block.address, SR_THREAD_CFRAME, sr_level(model, 0)->cframe);
}

static void enter_by_flag(struct sr_model *model) {
    sr_put(model, sr_level(model, 0)->cframe, SR_CFRAME_PREVIOUS, sr_level(model, 2)->cframe);
    sr_chain_publish(model);
    publish_cframe(model);
    sr_chain_link(model);
    sr_put(model, sr_level(model, 0)->current_frame, SR_FRAME_IS_ENTRY, 1);
}

/* The cframe is published while it is all garbage, and the entry frame is linked before it has a
 * caller. */
static void enter_by_empty_cframe(struct sr_model *model) {
    uint64_t entry = sr_level(model, 1)->current_frame;
    sr_put(model, entry, SR_FRAME_OWNER, SR_OWNER_ENTRY);
    publish_cframe(model);
    sr_put(model, sr_level(model, 0)->cframe, SR_CFRAME_PREVIOUS, sr_level(model, 2)->cframe);
    sr_put(model, entry, SR_FRAME_INSTRUCTION, sr_code_bytecode(model, &model->trampoline, 0));
    sr_put(model, entry, SR_FRAME_RETURN_OFFSET, 0);
    sr_put(model, entry, SR_FRAME_STACKTOP, 0);
    sr_chain_link(model);
    sr_chain_publish(model);
    sr_put_pair(model, entry, SR_FRAME_EXECUTABLE, model->trampoline.block.address,
                SR_FRAME_PREVIOUS, sr_level(model, 2)->current_frame);
}

static void enter_by_entry_frame(struct sr_model *model) {
    uint64_t entry = sr_level(model, 1)->current_frame;
    fill_entry_frame(model, entry);
    sr_put(model, entry, SR_FRAME_PREVIOUS, sr_level(model, 2)->current_frame);
    sr_chain_link(model);
    sr_chain_publish(model);
}

void sr_entry_enter(struct sr_model *model, enum sr_level_kind kind,
                    const struct sr_model_frame *frame, struct sr_model_generator *generator) {
    push_entry_level(model);
    sr_level_push(model, kind, frame, generator);
    if (sr_has(model, SR_FRAME_IS_ENTRY))
        enter_by_flag(model);
    else if (model->traits->publishes_empty_cframe)
        enter_by_empty_cframe(model);
    else
        enter_by_entry_frame(model);
}

void sr_entry_return_to_caller(struct sr_model *model) {
    if (sr_has(model, SR_FRAME_IS_ENTRY) && sr_level(model, 0)->kind == SR_LEVEL_ENTRY)
        sr_entry_leave(model);
    else
        sr_chain_publish(model);
}

void sr_entry_leave(struct sr_model *model) {
    struct sr_model_thread *thread = model->thread;
    sr_object_end(model, sr_level_pop(model).frame.block.object);
    sr_object_end(model, thread->c_slots.items[--thread->c_depth].cframe_object);
    if (sr_has(model, SR_THREAD_CFRAME))
        publish_cframe(model);
    else
        sr_chain_publish(model);
}

void sr_entry_destroy_stack(struct sr_model *model) {
    struct sr_model_thread *thread = model->thread;
    for (size_t i = 0; i < thread->c_slots.count; i += SLOTS_IN_SEGMENT) {
        uint64_t segment = thread->c_slots.items[i].address + SLOT_SIZE - SEGMENT_SIZE;
        sr_put_event(model,
                     (struct sr_event){segment, .size = SEGMENT_SIZE, .kind = SR_EVENT_UNMAP});
        if (i == 0)
            *SR_PUSH(model->heap.idle_stacks) = segment;
    }
    thread->c_slots.count = 0;
}
