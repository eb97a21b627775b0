/* The model's bookkeeping, and the way that it writes. Private to src/cpython/model.
 * The model never reads the memory that it writes, so a poke cannot mislead it. */
#ifndef SR_CPYTHON_MODEL_STATE_H
#define SR_CPYTHON_MODEL_STATE_H

#include "cpython/model/options.h"
#include "engine/case/case.h"
#include "engine/timeline/timeline.h"

enum {
    SR_MODEL_THREADS = SR_CASE_THREADS + SR_UNNAMED_THREADS,
    SR_MODEL_INTERPRETERS = SR_CASE_INTERPRETERS + SR_UNNAMED_INTERPRETERS,
};

enum sr_model_type {
    SR_TYPE_TYPE,
    SR_TYPE_CODE,
    SR_TYPE_STRING,
    SR_TYPE_BYTES,
    SR_TYPE_FUNCTION,
    SR_TYPE_DICT,
    SR_TYPE_FRAME,
    SR_TYPE_GENERATOR,
    SR_TYPE_NONE,
    /* The rest exist only in a case with tasks. */
    SR_TYPE_COROUTINE,
    SR_TYPE_ASYNC_GENERATOR,
    SR_TYPE_ASEND,
    SR_TYPE_TASK,
    SR_TYPE_FUTURE,
    SR_TYPE_FUTURE_ITERATOR,
    SR_TYPE_TASK_GROUP,
    SR_TYPE_INT,
    SR_TYPE_SET,
    SR_TYPE_WEAKREF,
    SR_TYPE_METHOD,
    SR_TYPE_CELL,
    SR_TYPE_TUPLE,
    SR_TYPE_BUILTIN,
    SR_TYPE_COUNT
};

/* A piece of the target's memory, and the timeline object that names it. */
struct sr_block {
    uint64_t address;
    uint32_t size;
    uint32_t object;
};

struct sr_model_code {
    uint32_t slot;    /* or SR_LOOP_CODE, for any function of the event loop */
    uint32_t variant; /* chooses the values that its step does not state; 0 is the plainest */
    bool exists;
    bool generator; /* or a coroutine, or an async generator */
    bool awaits;    /* one of those two */
    enum sr_model_type generator_type;
    unsigned lives; /* how many codes have had this name */
    unsigned users; /* frames and generators */
    uint32_t truth;
    struct sr_block block, name, qualname, file, linetable;
    struct sr_block text_data[3]; /* of non-compact strings */
    int32_t first_line, first_traceable;
    uint32_t statements, units, locals, frame_size;
    SR_ARRAY(int32_t) lines;          /* of a variant: by unit, from its first statement on */
    struct sr_block tlbc;             /* free-threaded 3.14: the array of copies */
    SR_ARRAY(struct sr_block) copies; /* by thread index; the first is unused */
};

/* A frame that has code. */
struct sr_model_frame {
    struct sr_block block;
    struct sr_model_code *code;
    uint32_t activation;
    uint32_t statement;
    int32_t index; /* of its instruction */
    uint32_t copy; /* the thread index whose bytecode it runs */
    bool passive;  /* it returns as soon as its callee has */
};

enum sr_generator_state {
    SR_GEN_CREATED,
    SR_GEN_SUSPENDED,
    SR_GEN_DELEGATING,
    SR_GEN_EXECUTING,
    SR_GEN_COMPLETED,
    SR_GEN_CLEARED
};

struct sr_model_generator {
    bool exists;
    enum sr_generator_state state;
    struct sr_block block;
    struct sr_model_frame frame; /* while it runs, the copy in its level is the current one */
    struct sr_model_generator *delegate, *delegator;
    struct sr_block awaited; /* its slot for what it delegates to, once that is used */
    struct sr_block wrapper; /* of an async generator: the asend object */
    bool held_by_task;       /* it outlives its last frame */
};

enum sr_level_kind {
    SR_LEVEL_BASE, /* the bottom of every thread */
    SR_LEVEL_FUNCTION,
    SR_LEVEL_GENERATOR,
    SR_LEVEL_ENTRY,  /* a call of the evaluation loop from C */
    SR_LEVEL_SHIM,   /* below a constructor's __init__ */
    SR_LEVEL_LINKED, /* a generator that throw() is passing through */
    SR_LEVEL_MARKED, /* the same, but only marked as running: it is not in the chain */
    SR_LEVEL_DYING,  /* unlinked, and still on the data stack while a finalizer runs */
};

/* One level of a thread's control. */
struct sr_level {
    enum sr_level_kind kind;
    struct sr_model_frame frame;
    struct sr_model_generator *generator;
    struct sr_block frame_object; /* while its greenlet is parked, if it needed one */
    /* While this level is on top: */
    uint64_t current_frame, cframe;
    uint32_t true_leaf;
};

struct sr_model_chunk {
    struct sr_block block;
    uint64_t top; /* its first free byte */
    uint64_t limit;
};

/* Where one call of the evaluation loop keeps its cframe and entry frame. */
struct sr_c_slot {
    uint64_t address;
    uint32_t last_caller; /* the activation that entered it last */
    uint32_t cframe_object;
};

struct sr_model_interpreter {
    bool exists, storage_in_use;
    struct sr_block block;
    uint64_t id, next_thread_id, code_generation, tlbc_generation;
    uint32_t next_code_version;
    struct sr_model_interpreter *older;
    struct sr_model_thread *newest_thread;
};

struct sr_model_thread {
    bool exists;
    struct sr_block block;
    uint32_t inner_object; /* the root cframe or the base frame, if it has one */
    uint32_t strand;
    uint32_t number; /* from 1, in the order that threads start */
    uint32_t index;  /* the lowest that was free when it started */
    struct sr_model_interpreter *interpreter;
    struct sr_model_thread *older, *newer;
    SR_ARRAY(struct sr_level) levels;
    SR_ARRAY(struct sr_model_chunk) chunks;
    struct sr_block cached_chunk;
    SR_ARRAY(struct sr_c_slot) c_slots;
    size_t c_depth;
};

/* Blocks of one size from one allocator. */
struct sr_bin {
    uint32_t size;
    bool raw;
    struct sr_range fresh;
    uint64_t first_pool;   /* or 0, once an `arena` step has no more use for it */
    uint32_t newest_freed; /* an index into `freed`, or SR_NO_INDEX */
};

struct sr_freed_block {
    uint64_t address;
    uint32_t older;
};

struct sr_pool {
    uint64_t address;
    uint32_t blocks; /* in use */
};

struct sr_model_heap {
    uint64_t high_water;
    bool has_far_arena;
    SR_ARRAY(struct sr_range) holes; /* unmapped, by address */
    SR_ARRAY(struct sr_bin) bins;
    SR_ARRAY(struct sr_freed_block) freed;
    SR_ARRAY(struct sr_pool) pools; /* pymalloc's, by address */
    uint64_t lowest_stack;          /* C stacks take their addresses from the top down */
    SR_ARRAY(uint64_t) idle_stacks; /* where those of ended threads began */
};

struct sr_model {
    struct sr_model_options options;
    struct sr_timeline *timeline;
    const struct sr_layout *layout;
    const struct sr_traits *traits;
    SR_ARRAY(const char *) skip_reasons;
    struct sr_text image, text; /* scratch */
    struct sr_model_heap heap;

    uint64_t types[SR_TYPE_COUNT];
    uint64_t none, function, globals;
    uint64_t entry_instruction; /* from 3.13 */
    struct sr_model_code trampoline, init_shim;

    struct sr_model_code *codes[SR_CODES];      /* the latest of each name */
    SR_ARRAY(struct sr_model_code *) code_pool; /* each is allocated alone, so frames can point */
    size_t codes_used;
    struct sr_model_generator generators[SR_GENERATORS];
    struct sr_model_interpreter interpreters[SR_MODEL_INTERPRETERS], *newest_interpreter;
    struct sr_model_thread threads[SR_MODEL_THREADS], *thread;
    struct sr_model_async *async;
    size_t thread_slots_used, interpreter_slots_used;
    SR_ARRAY(bool) taken_indexes; /* of threads */
    SR_ARRAY(uint64_t) idle_pthreads;
    struct sr_step process; /* the case's `process` step, or the default one */
    size_t process_step;    /* its position */
    uint64_t next_interpreter_id;
    uint32_t threads_started;
    uint32_t next_activation;
    bool met_limit;
    uint32_t step; /* the position of the one that is running */
};

/* Stores a field of the structure at `address`, if this build has the field. */
void sr_put(struct sr_model *model, uint64_t address, enum sr_field field, uint64_t value);
/* Two words, in one store if they are neighbours, as the compiler does it. */
void sr_put_pair(struct sr_model *model, uint64_t address, enum sr_field first,
                 uint64_t first_value, enum sr_field second, uint64_t second_value);
void sr_put_bytes(struct sr_model *model, uint64_t address, const void *bytes, size_t size);
void sr_put_event(struct sr_model *model, struct sr_event event);

/* Nothing points to a new object, so it is built in model->image and written in one store. */
void sr_image_start(struct sr_model *model, size_t size);
void sr_image_start_object(struct sr_model *model, size_t size, enum sr_model_type type);
void sr_image_set(struct sr_model *model, enum sr_field field, uint64_t value);
void sr_image_put(struct sr_model *model, uint64_t address);

/* Names memory from now until sr_object_end. */
struct sr_block sr_block_begin(struct sr_model *model, enum sr_kind kind, uint64_t address,
                               size_t size, uint32_t code);
void sr_object_end(struct sr_model *model, uint32_t object);

void sr_thread_release(struct sr_model_thread *thread);
void sr_code_release(struct sr_model_code *code);
/* Makes it a code that does not exist, and keeps its room. */
void sr_code_clear(struct sr_model_code *code, uint32_t slot);

/* An operation on the lists of interpreters, threads or tasks. */
void sr_list_operation_begin(struct sr_model *model);
void sr_list_operation_end(struct sr_model *model);

static inline uint32_t sr_at(const struct sr_model *model, enum sr_field field) {
    return (uint32_t)model->layout->at[field];
}

static inline bool sr_has(const struct sr_model *model, enum sr_field field) {
    return sr_layout_has(model->layout, field);
}

/* `depth` levels below the top of the current thread. Adding a level moves them all. */
static inline struct sr_level *sr_level(const struct sr_model *model, size_t depth) {
    return &model->thread->levels.items[model->thread->levels.count - 1 - depth];
}

#endif
