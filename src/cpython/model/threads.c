#include "cpython/model/threads.h"

#include <string.h>

#include "cpython/model/action_log.h"
#include "cpython/model/budget.h"
#include "cpython/model/control.h"
#include "cpython/model/datastack.h"
#include "cpython/model/entry.h"
#include "cpython/model/frames.h"
#include "cpython/model/heap.h"
#include "cpython/model/operation.h"
#include "cpython/model/task_registry.h"
#include "cpython/model/tasks.h"

/* The bits of _status. 3.11 has only the first, as _initialized. */
enum { INITIALIZED = 1, BOUND = 2, BOUND_GILSTATE = 1 << 3, ACTIVE = 16, CLEARED = 64 };

/* A pthread_t is an address that differs from thread to thread. */
#define FIRST_PTHREAD UINT64_C(0x7f5a00000700)
#define PTHREAD_STRIDE UINT64_C(0x801000)

static uint64_t thread_address(const struct sr_model_thread *thread) {
    return thread == NULL ? 0 : thread->block.address;
}

static uint64_t interpreter_address(const struct sr_model_interpreter *interpreter) {
    return interpreter == NULL ? 0 : interpreter->block.address;
}

/* The order is the compiler's choice. */
static void fill_interpreter(struct sr_model *model,
                             const struct sr_model_interpreter *interpreter) {
    uint64_t address = interpreter->block.address, next = interpreter_address(interpreter->older);
    bool id_first = model->traits->interpreter_id_first;
    bool next_first = model->traits->interpreter_next_first;
    if (id_first)
        sr_put(model, address, SR_INTERPRETER_ID, interpreter->id);
    if (next_first)
        sr_put(model, address, SR_INTERPRETER_NEXT, next);
    sr_put(model, address, SR_INTERPRETER_RUNTIME, model->timeline->runtime);
    if (!id_first)
        sr_put(model, address, SR_INTERPRETER_ID, interpreter->id);
    if (!next_first)
        sr_put(model, address, SR_INTERPRETER_NEXT, next);
}

/* It is published while its id, next and threads are all still 0. */
static void start_interpreter(struct sr_model *model, struct sr_model_interpreter *interpreter) {
    uint64_t runtime = model->timeline->runtime;
    size_t size = sr_at(model, SR_INTERPRETER_SIZE);
    bool main = model->newest_interpreter == NULL;
    *interpreter = (struct sr_model_interpreter){
        .exists = true,
        .block = main ? sr_block_begin(model, SR_KIND_INTERPRETER,
                                       runtime + sr_at(model, SR_RUNTIME_MAIN_STORAGE), size,
                                       SR_NO_INDEX)
                      : sr_model_allocate(model, SR_KIND_INTERPRETER, size, SR_NO_INDEX),
        .id = model->next_interpreter_id++,
        .older = model->newest_interpreter,
    };
    model->newest_interpreter = interpreter;
    uint64_t address = interpreter->block.address;
    sr_list_operation_begin(model);
    sr_put(model, runtime, SR_RUNTIME_NEXT_ID, model->next_interpreter_id);
    if (main)
        sr_put(model, runtime, SR_RUNTIME_MAIN, address);
    sr_put(model, runtime, SR_RUNTIME_INTERPRETERS, address);
    sr_registry_start_interpreter(model, interpreter);
    fill_interpreter(model, interpreter);
    sr_list_operation_end(model);
}

void sr_threads_reset(struct sr_model *model) {
    for (size_t i = 0; i < model->thread_slots_used; i++) {
        SR_SHED(model->threads[i].levels);
        SR_SHED(model->threads[i].chunks);
        SR_SHED(model->threads[i].c_slots);
    }
    for (size_t i = 0; i < SR_CASE_INTERPRETERS; i++)
        model->interpreters[i].exists = false;
    model->interpreter_slots_used = SR_CASE_INTERPRETERS;
    model->newest_interpreter = NULL;
    model->thread = NULL;
    model->thread_slots_used = model->taken_indexes.count = model->idle_pthreads.count = 0;
    model->next_interpreter_id = model->threads_started = 0;
}

/* The lowest that is free. Readers drop what they know of threads' bytecode when one is taken or
 * given back, and learn of that from the generation. */
static uint32_t take_index(struct sr_model *model, struct sr_model_interpreter *interpreter) {
    *SR_PUSH(model->taken_indexes) = false;
    bool *index = memchr(model->taken_indexes.items, false, model->taken_indexes.count);
    *index = true;
    sr_put(model, interpreter->block.address, SR_INTERPRETER_TLBC_GENERATION,
           ++interpreter->tlbc_generation);
    return (uint32_t)(index - model->taken_indexes.items);
}

static void give_index_back(struct sr_model *model, const struct sr_model_thread *thread) {
    model->taken_indexes.items[thread->index] = false;
    sr_put(model, thread->interpreter->block.address, SR_INTERPRETER_TLBC_GENERATION,
           ++thread->interpreter->tlbc_generation);
}

/* Past its limit the kernel starts again, above the ids that it reserves. */
static uint64_t tid_of(const struct sr_model *model, uint32_t number) {
    enum { PID_MAX_LIMIT = 1 << 22, RESERVED_PIDS = 300 };
    uint64_t first = model->process.operands[SR_PROCESS_FIRST_TID];
    uint64_t tid = (first != 0 ? first : SR_MODEL_FIRST_TID) + number - 1;
    return tid < PID_MAX_LIMIT ? tid : tid - PID_MAX_LIMIT + RESERVED_PIDS;
}

/* glibc gives a new thread the stack of one that has ended, and so its pthread_t. */
static uint64_t take_pthread(struct sr_model *model, uint32_t number) {
    if (model->process.operands[SR_PROCESS_PTHREADS] == SR_PTHREADS_REUSED &&
        model->idle_pthreads.count > 0)
        return model->idle_pthreads.items[--model->idle_pthreads.count];
    return FIRST_PTHREAD + (number - 1) * PTHREAD_STRIDE;
}

static void allocate_state(struct sr_model *model, struct sr_model_thread *thread) {
    struct sr_model_interpreter *interpreter = thread->interpreter;
    size_t size = SR_MAX(sr_at(model, SR_THREAD_ALLOCATION), sr_at(model, SR_THREAD_SIZE));
    if (interpreter->storage_in_use) {
        thread->block = sr_model_allocate(model, SR_KIND_THREAD, size, SR_NO_INDEX);
    } else {
        uint64_t storage = interpreter->block.address + sr_at(model, SR_INTERPRETER_THREAD_STORAGE);
        thread->block = sr_block_begin(model, SR_KIND_THREAD, storage, size, SR_NO_INDEX);
        interpreter->storage_in_use = true;
    }
    /* calloc. The model writes nothing past the public structure but the base frame's fields. */
    sr_image_start(model, sr_at(model, SR_THREAD_SIZE));
    sr_image_put(model, thread->block.address);
}

static void fill_base_level(struct sr_model *model, struct sr_model_thread *thread) {
    uint64_t address = thread->block.address;
    struct sr_level base = {.kind = SR_LEVEL_BASE, .true_leaf = SR_NO_INDEX};
    thread->inner_object = SR_NO_INDEX;
    if (sr_has(model, SR_THREAD_CFRAME)) {
        base.cframe = address + sr_at(model, SR_THREAD_ROOT_CFRAME);
        thread->inner_object = sr_block_begin(model, SR_KIND_CFRAME, base.cframe,
                                              sr_at(model, SR_CFRAME_SIZE), SR_NO_INDEX)
                                   .object;
        sr_put(model, address, SR_THREAD_CFRAME, base.cframe);
    }
    if (sr_has(model, SR_THREAD_BASE_FRAME)) {
        uint64_t frame = base.current_frame = address + sr_at(model, SR_THREAD_BASE_FRAME_STORAGE);
        thread->inner_object =
            sr_block_begin(model, SR_KIND_FRAME, frame, sr_at(model, SR_FRAME_SIZE), SR_NO_INDEX)
                .object;
        sr_put(model, frame, SR_FRAME_EXECUTABLE, sr_frame_reference(model, model->none, true));
        sr_put(model, frame, SR_FRAME_STACKPOINTER, frame + sr_at(model, SR_FRAME_LOCALSPLUS));
        sr_put(model, frame, SR_FRAME_PREVIOUS, 0);
        sr_put(model, frame, SR_FRAME_INSTRUCTION, 0);
        sr_put(model, frame, SR_FRAME_OWNER, SR_OWNER_ENTRY);
        sr_put(model, address, SR_THREAD_CURRENT_FRAME, frame);
        sr_put(model, address, SR_THREAD_BASE_FRAME, frame);
    }
    thread->levels.count = 0;
    *SR_PUSH(thread->levels) = base;
}

static void link_to_older(struct sr_model *model, struct sr_model_thread *thread) {
    if (thread->older == NULL)
        return;
    sr_put(model, thread_address(thread->older), SR_THREAD_PREV, thread->block.address);
    sr_put(model, thread->block.address, SR_THREAD_NEXT, thread_address(thread->older));
    thread->older->newer = thread;
}

static void initialize_published(struct sr_model *model, uint64_t address, uint32_t maker) {
    const struct sr_strand *strand = &model->timeline->truth.strands.items[maker];
    sr_put(model, address, SR_THREAD_PTHREAD, strand->alias);
    sr_put(model, address, SR_THREAD_STATUS, INITIALIZED);
    sr_put(model, address, SR_THREAD_NATIVE_ID, strand->id);
}

/* Until its own thread runs, a 3.11 state has its creator's ids, and so is a second, empty stack
 * of that thread. Returns that strand, which is in an operation. */
static uint32_t lend_ids(struct sr_model *model, uint32_t creator) {
    struct sr_truth *truth = &model->timeline->truth;
    uint32_t lent = sr_truth_add_strand(truth, SR_STRAND_THREAD, truth->strands.items[creator].id);
    struct sr_strand *strand = &truth->strands.items[lent];
    strand->alias = truth->strands.items[creator].alias;
    strand->interpreter = (int64_t)model->thread->interpreter->id;
    sr_strand_begin(strand, sr_timeline_end(model->timeline));
    sr_strand_set_stack(strand, SR_NO_INDEX);
    return lent;
}

/* Returns the strand of any ids that it has borrowed, or SR_NO_INDEX. */
static uint32_t fill_and_link_state(struct sr_model *model, struct sr_model_thread *thread,
                                    const struct sr_model_thread *creator) {
    struct sr_model_interpreter *interpreter = thread->interpreter;
    uint64_t address = thread->block.address;
    uint32_t lent = SR_NO_INDEX;
    interpreter->newest_thread = thread;
    if (model->traits
            ->publishes_thread_first) /* which hides every other thread until `next` is set */
        sr_put(model, interpreter->block.address, SR_INTERPRETER_THREADS, address);
    sr_put(model, address, SR_THREAD_INTERPRETER, interpreter->block.address);
    sr_put(model, address, SR_THREAD_ID, ++interpreter->next_thread_id);
    if (!model->traits->publishes_thread_first) {
        fill_base_level(model, thread);
        sr_put(model, address, SR_THREAD_STATUS, INITIALIZED);
        link_to_older(model, thread);
        sr_put(model, interpreter->block.address, SR_INTERPRETER_THREADS, address);
        return lent;
    }
    link_to_older(model, thread);
    if (creator != NULL)
        lent = lend_ids(model, creator->strand);
    initialize_published(model, address, (creator != NULL ? creator : thread)->strand);
    fill_base_level(model, thread);
    return lent;
}

static void start_thread(struct sr_model *model, struct sr_model_thread *thread,
                         struct sr_model_interpreter *interpreter) {
    struct sr_truth *truth = &model->timeline->truth;
    thread->number = ++model->threads_started;
    uint64_t tid = tid_of(model, thread->number), pthread = take_pthread(model, thread->number);
    thread->exists = true;
    thread->interpreter = interpreter;
    thread->older = interpreter->newest_thread;
    thread->newer = NULL;
    thread->chunks.count = thread->c_slots.count = thread->c_depth = 0;
    thread->cached_chunk = (struct sr_block){0};
    thread->strand = sr_truth_add_strand(truth, SR_STRAND_THREAD, tid);
    SR_LAST(truth->strands).alias = pthread;
    SR_LAST(truth->strands).interpreter = (int64_t)interpreter->id;

    /* An interpreter's first state is made by the thread that uses it. */
    const struct sr_model_thread *creator = interpreter->next_thread_id == 0 ? NULL : model->thread;
    model->thread = thread;
    sr_operation_begin(model);
    sr_list_operation_begin(model);
    allocate_state(model, thread);
    thread->index = take_index(model, interpreter);
    sr_registry_start_thread(model);
    uint32_t lent = fill_and_link_state(model, thread, creator);
    sr_entry_make_stack(model);
    sr_put(model, thread->block.address, SR_THREAD_PTHREAD, pthread);
    sr_put(model, thread->block.address, SR_THREAD_NATIVE_ID, tid);
    if (lent != SR_NO_INDEX)
        sr_strand_end_and_vanish(&truth->strands.items[lent], sr_timeline_end(model->timeline));
    if (model->traits->thread_status_bits) /* an unnamed thread mostly waits */
        sr_put(model, thread->block.address, SR_THREAD_STATUS,
               INITIALIZED | BOUND | BOUND_GILSTATE |
                   (thread->number <= SR_CASE_THREADS ? ACTIVE : 0));
    if (thread->number == 1)
        sr_put(model, interpreter->block.address, SR_INTERPRETER_MAIN_THREAD,
               thread->block.address);
    sr_list_operation_end(model);
    sr_operation_end(model);
}

/* The dead state keeps its `next`. */
static void unlink_state(struct sr_model *model, struct sr_model_thread *thread) {
    struct sr_model_interpreter *interpreter = thread->interpreter;
    if (thread->newer != NULL) {
        sr_put(model, thread_address(thread->newer), SR_THREAD_NEXT, thread_address(thread->older));
        thread->newer->older = thread->older;
    } else {
        sr_put(model, interpreter->block.address, SR_INTERPRETER_THREADS,
               thread_address(thread->older));
        interpreter->newest_thread = thread->older;
    }
    if (thread->older != NULL) {
        sr_put(model, thread_address(thread->older), SR_THREAD_PREV, thread_address(thread->newer));
        thread->older->newer = thread->newer;
    }
}

static void free_state(struct sr_model *model, struct sr_model_thread *thread) {
    struct sr_model_interpreter *interpreter = thread->interpreter;
    sr_object_end(model, thread->inner_object);
    if (thread->block.address ==
        interpreter->block.address + sr_at(model, SR_INTERPRETER_THREAD_STORAGE)) {
        sr_object_end(model, thread->block.object);
        interpreter->storage_in_use = false;
    } else {
        sr_model_deallocate(model, &thread->block);
    }
    thread->exists = false;
}

static void switch_thread(struct sr_model *model, struct sr_model_thread *thread) {
    if (thread != model->thread && model->thread->exists)
        sr_note_action(model, SR_DO_SWITCH_THREAD, thread->number, 0);
    model->thread = thread;
}

static void end_thread(struct sr_model *model, struct sr_model_thread *thread) {
    switch_thread(model, thread);
    sr_control_unwind_thread(model);
    sr_note_action(model, SR_DO_END_THREAD, 0, 0);
    sr_operation_begin(model);
    sr_list_operation_begin(model);
    if (model->traits->thread_status_bits)
        sr_put(model, thread->block.address, SR_THREAD_STATUS, INITIALIZED | BOUND | CLEARED);
    sr_registry_end_thread(model);
    give_index_back(model, thread);
    *SR_PUSH(model->idle_pthreads) = model->timeline->truth.strands.items[thread->strand].alias;
    unlink_state(model, thread);
    sr_datastack_destroy(model);
    free_state(model, thread);
    sr_entry_destroy_stack(model);
    sr_list_operation_end(model);
    sr_strand_end_and_vanish(&model->timeline->truth.strands.items[thread->strand],
                             sr_timeline_end(model->timeline));
}

/* Starts it if it does not exist, and its interpreter too. */
static void enter_thread(struct sr_model *model, size_t slot,
                         struct sr_model_interpreter *interpreter) {
    for (; model->thread_slots_used <= slot; model->thread_slots_used++)
        model->threads[model->thread_slots_used].exists = false;
    if (!model->threads[slot].exists) {
        sr_note_action(model, SR_DO_START_THREAD, model->threads_started + 1,
                       interpreter->exists ? interpreter->id : model->next_interpreter_id);
        if (!interpreter->exists)
            start_interpreter(model, interpreter);
        start_thread(model, &model->threads[slot], interpreter);
    }
    switch_thread(model, &model->threads[slot]);
}

const char *sr_step_thread(struct sr_model *model, const struct sr_step *step) {
    enter_thread(model, step->operands[SR_SWITCH_THREAD] - 1,
                 &model->interpreters[step->operands[SR_SWITCH_INTERPRETER]]);
    return NULL;
}

const char *sr_step_exit(struct sr_model *model, const struct sr_step *step) {
    (void)step;
    if (model->thread == &model->threads[0])
        return "thread 1 cannot exit";
    end_thread(model, model->thread);
    model->thread = &model->threads[0];
    return NULL;
}

static void end_interpreter(struct sr_model *model, struct sr_model_interpreter *interpreter,
                            struct sr_model_thread *survivor) {
    while (interpreter->newest_thread != NULL)
        end_thread(model, interpreter->newest_thread);
    model->thread = survivor;
    sr_note_action(model, SR_DO_END_INTERPRETER, interpreter->id, 0);

    struct sr_model_interpreter *newer = NULL;
    for (struct sr_model_interpreter *other = model->newest_interpreter; other != interpreter;
         other = other->older)
        newer = other;
    sr_list_operation_begin(model);
    if (newer == NULL) {
        sr_put(model, model->timeline->runtime, SR_RUNTIME_INTERPRETERS,
               interpreter_address(interpreter->older));
        model->newest_interpreter = interpreter->older;
    } else {
        sr_put(model, newer->block.address, SR_INTERPRETER_NEXT,
               interpreter_address(interpreter->older));
        newer->older = interpreter->older;
    }
    sr_model_deallocate(model, &interpreter->block);
    sr_list_operation_end(model);
    interpreter->exists = false;
}

const char *sr_step_end_interpreter(struct sr_model *model, const struct sr_step *step) {
    struct sr_model_interpreter *interpreter =
        &model->interpreters[step->operands[SR_END_INTERPRETER_NUMBER]];
    if (!interpreter->exists)
        return "there is no such interpreter";
    if (sr_interpreter_holds_tasks(model, interpreter))
        return "this interpreter still has tasks";
    end_interpreter(model, interpreter,
                    model->thread->interpreter == interpreter ? &model->threads[0] : model->thread);
    return NULL;
}

const char *sr_step_threads(struct sr_model *model, const struct sr_step *step) {
    const uint64_t *operands = step->operands;
    struct sr_model_thread *starter = model->thread;
    bool stay = operands[SR_MANY_THEN] == SR_THEN_STAY,
         apart = operands[SR_MANY_INTERPRETERS] == SR_USE_NEW;
    size_t slot = SR_MAX(model->thread_slots_used, (size_t)SR_CASE_THREADS);
    size_t slots = stay ? operands[SR_MANY_TIMES] : 1;
    if (slot + slots > SR_MODEL_THREADS ||
        (apart && model->interpreter_slots_used + slots > SR_MODEL_INTERPRETERS))
        return "this would pass the model's limit on threads or interpreters";
    for (uint64_t i = 0; i < operands[SR_MANY_TIMES] && !sr_model_is_full(model); i++) {
        struct sr_model_interpreter *interpreter = starter->interpreter;
        if (apart) {
            interpreter = &model->interpreters[model->interpreter_slots_used];
            interpreter->exists = false;
            model->interpreter_slots_used += stay;
        }
        enter_thread(model, slot, interpreter);
        sr_control_call_for_many(model, operands);
        slot += stay;
        if (!stay && apart)
            end_interpreter(model, interpreter, starter);
        else if (!stay)
            end_thread(model, model->thread);
        switch_thread(model, starter);
    }
    return NULL;
}
