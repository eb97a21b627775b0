#include "cpython/model/greenlets.h"

#include "cpython/model/action_log.h"
#include "cpython/model/budget.h"
#include "cpython/model/control.h"
#include "cpython/model/frames.h"
#include "cpython/model/heap.h"
#include "cpython/model/operation.h"

/* A greenlet's row is also its id. */
static uint64_t row_of(const struct sr_model *model, size_t greenlet) {
    return model->async->greenlet_table + SR_WORD + greenlet * sr_at(model, SR_GREENLET_SIZE);
}

static void make_greenlet(struct sr_model *model, size_t number, uint64_t parent) {
    struct sr_model_greenlet *greenlet = &model->async->greenlets[number];
    uint64_t row = row_of(model, number);
    greenlet->exists = true;
    greenlet->parent = parent;
    sr_block_begin(model, SR_KIND_GREENLET, row, sr_at(model, SR_GREENLET_SIZE), SR_NO_INDEX);
    sr_put(model, row, SR_GREENLET_ID, row);
    sr_put(model, row, SR_GREENLET_PARENT, parent);
}

void sr_greenlets_make_table(struct sr_model *model) {
    struct sr_model_async *async = model->async;
    uint64_t count = async->greenlet_rows;
    async->greenlet_table = sr_model_map(model, SR_WORD + count * sr_at(model, SR_GREENLET_SIZE));
    sr_put_bytes(model, async->greenlet_table, &count, sizeof count);
    sr_timeline_add_symbol(model->timeline, "greenlets", async->greenlet_table);
    for (size_t i = 0; i < count; i++)
        async->greenlets[i].exists = false;
    async->greenlet_rows_used = SR_CASE_GREENLETS;
    async->current_greenlet = 0;
    make_greenlet(model, 0, 0);
}

/* A new greenlet has no frame at all, not even 3.15's base frame. */
static void start_empty(struct sr_model *model, struct sr_model_thread *parked) {
    parked->levels.count = parked->chunks.count = parked->c_slots.count = parked->c_depth = 0;
    *SR_PUSH(parked->levels) = (struct sr_level){.kind = SR_LEVEL_BASE,
                                                 .cframe = model->thread->levels.items[0].cframe,
                                                 .true_leaf = SR_NO_INDEX};
}

static void swap_control(struct sr_model_thread *thread, struct sr_model_thread *parked) {
    struct sr_model_thread running = *thread;
    thread->levels = parked->levels;
    thread->chunks = parked->chunks;
    thread->c_slots = parked->c_slots;
    thread->c_depth = parked->c_depth;
    *parked = running;
}

static bool is_shown(const struct sr_level *level) {
    return level->kind == SR_LEVEL_FUNCTION || level->kind == SR_LEVEL_GENERATOR ||
           level->kind == SR_LEVEL_LINKED;
}

/* A parked greenlet's C stack is moved away, so from 3.12 its links bypass the frames there.
 * Returns whether that changes the link of this level, and sets *link to the parked one. */
static bool has_short_cut(const struct sr_model *model, size_t depth, uint64_t *link) {
    if (model->traits->entry_owners == 0 || !is_shown(sr_level(model, depth)))
        return false;
    size_t below = depth + 1;
    while (sr_level(model, below)->kind != SR_LEVEL_BASE && !is_shown(sr_level(model, below)))
        below++;
    *link = is_shown(sr_level(model, below)) ? sr_level(model, below)->current_frame : 0;
    return *link != sr_level(model, depth + 1)->current_frame;
}

/* greenlet first saves each link in the frame's frame object. The model does so only where nothing
 * else shows that an entry has gone: a cframe does, and so does a chain with no root. */
static void take_short_cuts(struct sr_model *model) {
    for (size_t depth = 0; depth + 1 < model->thread->levels.count; depth++) {
        struct sr_level *level = sr_level(model, depth);
        uint64_t link, old_link = sr_level(model, depth + 1)->current_frame;
        bool changes = has_short_cut(model, depth, &link);
        bool saves = changes && link != 0 && !sr_has(model, SR_THREAD_CFRAME);
        if (depth == 0 || saves)
            level->frame_object = sr_frame_make_object(model, &level->frame);
        if (saves)
            sr_put_bytes(model, level->frame_object.address + sr_at(model, SR_FRAME_OBJECT_STORAGE),
                         &old_link, sizeof old_link);
        if (changes)
            sr_put(model, level->current_frame, SR_FRAME_PREVIOUS, link);
    }
}

static void restore_links(struct sr_model *model) {
    uint64_t link;
    for (size_t depth = 0; depth + 1 < model->thread->levels.count; depth++)
        if (has_short_cut(model, depth, &link))
            sr_put(model, sr_level(model, depth)->current_frame, SR_FRAME_PREVIOUS,
                   sr_level(model, depth + 1)->current_frame);
}

static bool has_room_for_frame_objects(const struct sr_model *model) {
    uint64_t link, bytes = 0;
    for (size_t depth = 0; depth + 1 < model->thread->levels.count; depth++)
        if (has_short_cut(model, depth, &link))
            bytes +=
                sr_at(model, SR_FRAME_OBJECT_STORAGE) + sr_level(model, depth)->frame.block.size;
    /* An object wastes at most its own size in its pool. */
    return 2 * bytes <= sr_model_heap_room(model) / 2;
}

static void put_control(struct sr_model *model) {
    const struct sr_model_thread *thread = model->thread;
    struct sr_model_chunk chunk =
        thread->chunks.count == 0 ? (struct sr_model_chunk){0} : SR_LAST(thread->chunks);
    sr_put(model, thread->block.address, SR_THREAD_CFRAME, sr_level(model, 0)->cframe);
    restore_links(model);
    sr_put(model, thread->block.address, SR_THREAD_CURRENT_FRAME,
           sr_level(model, 0)->current_frame);
    sr_put_pair(model, thread->block.address, SR_THREAD_CHUNK, chunk.block.address, SR_THREAD_TOP,
                chunk.top);
    sr_put(model, thread->block.address, SR_THREAD_LIMIT, chunk.limit);
}

static uint32_t build_parked_stack(struct sr_model *model, const struct sr_model_thread *control) {
    struct sr_truth *truth = &model->timeline->truth;
    uint32_t leaf = SR_NO_INDEX;
    for (size_t i = 1; i < control->levels.count; i++) {
        if (!is_shown(&control->levels.items[i]))
            continue;
        struct sr_true_frame frame = truth->frames.items[control->levels.items[i].true_leaf];
        frame.caller = leaf;
        leaf = sr_truth_add_frame(truth, frame);
    }
    return leaf;
}

/* The hook runs after the switch. It enters the origin's top frame and takes the target's away. */
static void park(struct sr_model *model, size_t number) {
    struct sr_model_greenlet *greenlet = &model->async->greenlets[number];
    struct sr_truth *truth = &model->timeline->truth;
    uint64_t frame_object = SR_LAST(greenlet->parked.levels).frame_object.address;
    if (frame_object == 0)
        return;
    greenlet->strand = sr_truth_add_strand(truth, SR_STRAND_GREENLET, row_of(model, number));
    uint32_t leaf = build_parked_stack(model, &greenlet->parked);
    struct sr_strand *strand = &SR_LAST(truth->strands);
    strand->parent = greenlet->parent;
    sr_strand_begin(strand, sr_timeline_end(model->timeline));
    sr_strand_set_stack(strand, leaf);
    sr_put(model, row_of(model, number), SR_GREENLET_FRAME, frame_object);
    sr_strand_end(strand, sr_timeline_end(model->timeline));
}

static void unpark(struct sr_model *model, size_t number, sr_instant switch_began) {
    struct sr_model_greenlet *greenlet = &model->async->greenlets[number];
    if (sr_level(model, 0)->frame_object.address == 0)
        return;
    struct sr_strand *strand = &model->timeline->truth.strands.items[greenlet->strand];
    sr_strand_begin(strand, switch_began);
    sr_put(model, row_of(model, number), SR_GREENLET_FRAME, 0);
    sr_strand_end_and_vanish(strand, sr_timeline_end(model->timeline));
    for (size_t depth = 0; depth < model->thread->levels.count; depth++) {
        struct sr_level *level = sr_level(model, depth);
        if (level->frame_object.address == 0)
            continue;
        sr_put(model, level->current_frame, SR_FRAME_FRAME_OBJ, 0);
        sr_model_deallocate(model, &level->frame_object);
    }
}

static const char *why_not_switch(const struct sr_model *model, size_t target) {
    if (model->thread != &model->threads[0] || target == model->async->current_greenlet)
        return "only thread 1 has greenlets, and it must switch to another";
    if (!has_room_for_frame_objects(model))
        return "its frame objects would pass the model's limit on memory";
    return NULL;
}

static void switch_greenlet(struct sr_model *model, size_t target) {
    struct sr_model_async *async = model->async;
    size_t origin = async->current_greenlet;
    sr_note_action(model, SR_DO_GREENLET, target + 1, !async->greenlets[target].exists);
    sr_instant began = sr_timeline_end(model->timeline);
    sr_operation_begin(model);
    sr_frame_go_to(model, SR_AT_C_CALL);
    if (!async->greenlets[target].exists) {
        make_greenlet(model, target, row_of(model, origin));
        start_empty(model, &async->greenlets[target].parked);
    }
    take_short_cuts(model);
    swap_control(model->thread, &async->greenlets[origin].parked);
    swap_control(model->thread, &async->greenlets[target].parked);
    async->current_greenlet = target;
    put_control(model);
    sr_operation_end(model);
    park(model, origin);
    unpark(model, target, began);
}

const char *sr_step_greenlet(struct sr_model *model, const struct sr_step *step) {
    size_t target = step->operands[SR_SWITCH_GREENLET] - 1;
    const char *obstacle = why_not_switch(model, target);
    if (obstacle == NULL)
        switch_greenlet(model, target);
    return obstacle;
}

const char *sr_step_greenlets(struct sr_model *model, const struct sr_step *step) {
    struct sr_model_async *async = model->async;
    size_t origin = async->current_greenlet;
    size_t end = async->greenlet_rows_used + step->operands[SR_MANY_TIMES];
    const char *obstacle = end > async->greenlet_rows
                               ? "this would pass the model's limit on greenlets"
                               : why_not_switch(model, async->greenlet_rows_used);
    while (obstacle == NULL && async->greenlet_rows_used < end && !sr_model_is_full(model)) {
        switch_greenlet(model, async->greenlet_rows_used++);
        sr_control_call_for_many(model, step->operands);
        switch_greenlet(model, origin);
    }
    return obstacle;
}
