/* The model's bookkeeping for asyncio and greenlets. Private to src/cpython/model. */
#ifndef SR_CPYTHON_MODEL_ASYNC_STATE_H
#define SR_CPYTHON_MODEL_ASYNC_STATE_H

#include "cpython/model/state.h"

enum { SR_CASE_COROUTINES = 8192, SR_LINK_BLOCKS = 6 };
enum { SR_MODEL_GREENLETS = SR_CASE_GREENLETS + SR_UNNAMED_GREENLETS };

/* The event loops' functions. The first two are in the order of sr_loop_kind. */
enum sr_loop_function {
    SR_RUN_FOREVER,
    SR_RUNNER_RUN,
    SR_RUN_ONCE,
    SR_HANDLE_RUN,
    SR_LOOP_FUNCTIONS
};

enum sr_task_phase { SR_TASK_ABSENT, SR_TASK_PARKED, SR_TASK_RUNNING, SR_TASK_DONE };

/* How a task is linked to its parent. */
enum sr_task_link {
    SR_TASK_LINK_NONE,
    SR_TASK_LINK_AWAITED,
    SR_TASK_LINK_GATHERED,
    SR_TASK_LINK_GROUPED
};

struct sr_model_task {
    enum sr_task_phase phase;
    struct sr_block block, name, weakref;
    uint32_t node_object;
    uint32_t strand;
    struct sr_model_generator *coroutine;
    struct sr_model_thread *thread;    /* null once that has ended */
    struct sr_model_task *next, *prev; /* from 3.14: its neighbours, or null at the list's head */
    struct sr_model_task_list *list;
    struct sr_model_task *outer; /* the running task that started it eagerly */
    bool is_starting;            /* eagerly: it has not yet suspended */
    bool joins_group;            /* its starter's, once it has */

    enum sr_task_link link;
    struct sr_model_task *parent;
    unsigned children;
    struct sr_block callback[3];          /* as a member of a TaskGroup */
    struct sr_block wait[SR_LINK_BLOCKS]; /* what it made in order to suspend */
};

struct sr_model_task_list {
    uint64_t head;
    struct sr_model_task *first, *last;
};

struct sr_model_set {
    struct sr_block block, table; /* with no table, the slots are the set's own */
    SR_ARRAY(uint64_t) keys;
    uint64_t fill, used;
};

/* What a switch swaps. */
struct sr_model_greenlet {
    bool exists;
    uint32_t strand;
    uint64_t parent;
    struct sr_model_thread parked; /* its levels, chunks and C stack */
};

/* A true frame, as it stands in a task's stack. */
struct sr_frame_copy {
    uint32_t strand, frame;
};

struct sr_model_async {
    bool has_tasks, has_greenlets;
    struct sr_model_code loops[SR_LOOP_FUNCTIONS];
    struct sr_model_set scheduled, eager;
    struct sr_model_task_list thread_lists[SR_MODEL_THREADS],
        interpreter_lists[SR_MODEL_INTERPRETERS];
    struct sr_model_task *running[SR_MODEL_THREADS]; /* the innermost, by thread */
    uint64_t own_loops[SR_MODEL_THREADS];            /* the object of a thread's loop, or 0 */
    uint64_t loop_object;                            /* of every other loop */
    uint64_t dummy_key;
    uint64_t tasks_made;
    size_t task_slots_used, coroutines_used;
    struct sr_model_task tasks[SR_CASE_TASKS];
    struct sr_model_generator coroutines[SR_CASE_COROUTINES];
    SR_ARRAY(struct sr_frame_copy) copies; /* by true frame */
    SR_ARRAY(uint32_t) path;
    SR_ARRAY(const struct sr_model_task *) nest; /* those that run on a thread, innermost first */

    uint64_t greenlet_table;
    size_t current_greenlet, greenlet_rows, greenlet_rows_used;
    struct sr_model_greenlet greenlets[SR_MODEL_GREENLETS];
};

static inline struct sr_model_task **sr_running_task(const struct sr_model *model) {
    return &model->async->running[model->thread - model->threads];
}

static inline uint64_t sr_loop_object(const struct sr_model *model) {
    uint64_t own = model->async->own_loops[model->thread - model->threads];
    return own != 0 ? own : model->async->loop_object;
}

/* From 3.14 a thread says which task it runs. Null for none. */
static inline void sr_put_running_task(struct sr_model *model, const struct sr_model_task *task) {
    sr_put(model, model->thread->block.address, SR_THREAD_RUNNING_TASK,
           task == NULL ? 0 : task->block.address);
}

#endif
