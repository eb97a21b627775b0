/* A case: a Python build and a list of steps. Program steps drive the model. Between them stand
 * schedule steps, each at the point of the program that the target has reached when it acts. */
#ifndef SR_ENGINE_CASE_CASE_H
#define SR_ENGINE_CASE_CASE_H

#include "base/array.h"
#include "layout/layout.h"

/* Fuzzer inputs store these numbers, and the order of operands and of their words: append only. */
enum sr_op {
    SR_OP_CALL,
    SR_OP_RETURN,
    SR_OP_SAMPLE,
    SR_OP_ADVANCE,
    SR_OP_FAIL,
    SR_OP_CUT,
    SR_OP_STEP,
    SR_OP_RAISE,
    SR_OP_MISCALL,
    SR_OP_CODE,
    SR_OP_FREE,
    SR_OP_CREATE,
    SR_OP_RESUME,
    SR_OP_YIELD,
    SR_OP_THROW,
    SR_OP_CLOSE,
    SR_OP_THREAD,
    SR_OP_EXIT,
    SR_OP_END_INTERPRETER,
    SR_OP_POKE,
    SR_OP_SMASH,
    SR_OP_LOOP,
    SR_OP_TASK,
    SR_OP_RUN,
    SR_OP_AWAIT,
    SR_OP_SUSPEND,
    SR_OP_GREENLET,
    SR_OP_KILL,
    SR_OP_TRIM,
    SR_OP_PROCESS,
    SR_OP_THREADS,
    SR_OP_GREENLETS,
    SR_OP_CHURN,
    SR_OP_ARENA,
    SR_OP_COUNT
};

/* Each operation's operands, as indexes into sr_step.operands. */
enum { SR_CALL_FUNCTION, SR_CALL_VIA, SR_CALL_TIMES, SR_CALL_CODE };
enum { SR_RETURN_TIMES, SR_RETURN_FINALIZER };
enum { SR_SAMPLE_STORES, SR_SAMPLE_REPEATS };
enum { SR_ADVANCE_READ, SR_ADVANCE_OF, SR_ADVANCE_STORES, SR_ADVANCE_BYTE };
enum { SR_FAIL_READ, SR_FAIL_OF };
enum { SR_CUT_READ, SR_CUT_OF, SR_CUT_BYTES };
enum { SR_STEP_LINES };
enum { SR_RAISE_FRAMES };
enum { SR_MISCALL_FUNCTION };
enum {
    SR_DEFINE_CODE,
    SR_DEFINE_TEXT,
    SR_DEFINE_PADDING,
    SR_DEFINE_FILE,
    SR_DEFINE_FIRST_LINE,
    SR_DEFINE_EXTRA_LINES,
    SR_DEFINE_EXTRA_BYTES,
    SR_DEFINE_CHARACTER,
    SR_DEFINE_VARIANT
};
enum { SR_FREE_CODE };
enum { SR_CREATE_GENERATOR };
enum { SR_RESUME_GENERATOR, SR_RESUME_VIA };
enum { SR_THROW_GENERATOR, SR_THROW_METHOD };
enum { SR_CLOSE_GENERATOR };
enum { SR_SWITCH_THREAD, SR_SWITCH_INTERPRETER };
enum { SR_END_INTERPRETER_NUMBER };
enum { SR_POKE_FIELD, SR_POKE_NTH, SR_POKE_BASE, SR_POKE_BASE_NTH, SR_POKE_ADD };
enum { SR_SMASH_KIND, SR_SMASH_NTH, SR_SMASH_OFFSET, SR_SMASH_VALUE, SR_SMASH_BYTES };
enum { SR_LOOP_KIND, SR_LOOP_FRAMES };
enum {
    SR_NEW_TASK,
    SR_NEW_TASK_COROUTINE,
    SR_NEW_TASK_NAME,
    SR_NEW_TASK_START,
    SR_NEW_TASK_PARENT,
    SR_NEW_TASK_TIMES,
    SR_NEW_TASK_PADDING,
    SR_NEW_TASK_CHARACTER
};
enum { SR_RUN_TASK };
enum { SR_AWAIT_COROUTINE, SR_AWAIT_TIMES };
enum { SR_SUSPEND_ON, SR_SUSPEND_TASK, SR_SUSPEND_TIMES };
enum { SR_SWITCH_GREENLET };
enum { SR_PROCESS_ADDRESSES, SR_PROCESS_FIRST_TID, SR_PROCESS_PTHREADS };
/* Of `threads`. `greenlets` has the first four. */
enum {
    SR_MANY_TIMES,
    SR_MANY_FUNCTION,
    SR_MANY_DEPTH,
    SR_MANY_CODE,
    SR_MANY_INTERPRETERS,
    SR_MANY_THEN
};
enum { SR_CHURN_TIMES };

enum sr_loop_kind { SR_LOOP_ASYNCIO, SR_LOOP_UVLOOP };
enum sr_loop_frames { SR_LOOP_ONE_FRAME, SR_LOOP_ALL_FRAMES };
enum sr_sharing { SR_USE_SAME, SR_USE_NEW };
enum sr_then { SR_THEN_STAY, SR_THEN_EXIT };
enum sr_pthreads { SR_PTHREADS_NEW, SR_PTHREADS_REUSED };
enum sr_addresses {
    SR_ADDRESSES_MIDDLE,
    SR_ADDRESSES_LOW,
    SR_ADDRESSES_2G,
    SR_ADDRESSES_4G,
    SR_ADDRESSES_HIGH
};
enum sr_task_name { SR_NAME_COUNTED, SR_NAME_TEXT, SR_NAME_HUGE };
enum sr_task_start { SR_START_LATER, SR_START_EAGER };
enum sr_task_parent { SR_PARENT_NONE, SR_PARENT_GROUP };
enum sr_suspend_on { SR_ON_FUTURE, SR_ON_TASK, SR_ON_GATHER };
enum sr_call_via { SR_CALL_INLINE, SR_CALL_GENERIC, SR_CALL_FROM_C, SR_CALL_CONSTRUCTOR };
enum sr_resume_via { SR_RESUME_FROM_C, SR_RESUME_LOOP, SR_RESUME_DELEGATE };
enum sr_text_form {
    SR_TEXT_ASCII,
    SR_TEXT_LATIN1,
    SR_TEXT_UCS2,
    SR_TEXT_UCS4,
    SR_TEXT_NON_COMPACT
};
/* A poke writes base + add. From SR_BASE_OBJECT on, the base is the address of an object whose
 * kind is base - SR_BASE_OBJECT + 1. */
enum sr_poke_base { SR_BASE_ZERO, SR_BASE_OLD, SR_BASE_OBJECT };
#define SR_BASE_OF(kind) (SR_BASE_OBJECT - 1 + (int)(kind))

enum {
    SR_FUNCTIONS = 8,  /* a to h */
    SR_GENERATORS = 4, /* w to z: each names a generator function and its one generator */
    SR_COROUTINES = 4, /* p to r, and the async generator s */
    SR_FIRST_COROUTINE = SR_FUNCTIONS + SR_GENERATORS,
    SR_CODES = SR_FIRST_COROUTINE + SR_COROUTINES,
    SR_CASE_TASKS = 2048,
    SR_CASE_GREENLETS = 8,
    SR_CASE_THREADS = 256,
    SR_CASE_INTERPRETERS = 4,
    /* Beside those with numbers, which steps can name: */
    SR_UNNAMED_THREADS = 4200,
    SR_UNNAMED_INTERPRETERS = 300,
    SR_UNNAMED_GREENLETS = 1100,
    SR_MAX_OPERANDS = 9,
    SR_MAX_STEPS = 100000,
};

/* How a search should pick an operand. */
enum sr_operand_scale {
    SR_SCALE_CHOICE, /* every value is as good as another */
    SR_SCALE_COUNT,  /* mostly small, sometimes near the maximum */
    SR_SCALE_NUMBER, /* like a count, but a large one costs nothing: near powers of two */
    SR_SCALE_BYTES,  /* a size or an offset: near multiples of words, pages and chunks */
    SR_SCALE_BITS,   /* anything, above all near powers of two */
};

struct sr_operand_info {
    const char *key;
    uint64_t min, max; /* `min` is the default and the simplest choice */
    enum sr_operand_scale scale;
    const char *(*word)(uint64_t value); /* for a choice among words; otherwise null */
};

enum sr_op_role { SR_ROLE_PROGRAM, SR_ROLE_SCHEDULE, SR_ROLE_CORRUPTION };

struct sr_op_info {
    const char *name;
    enum sr_op_role role;
    bool names_subject; /* the first operand is written always, and without its key */
    struct sr_operand_info operands[SR_MAX_OPERANDS + 1]; /* ends with a null key */
};

extern const struct sr_op_info sr_ops[SR_OP_COUNT];

struct sr_step {
    enum sr_op op;
    unsigned line;                      /* in the file that it came from, or 0 */
    uint64_t operands[SR_MAX_OPERANDS]; /* each within its range; unused ones are 0 */
};

/* All zeros is an empty case with no build. */
struct sr_case {
    const struct sr_layout *layout; /* borrowed; null for a recording, which has its own */
    SR_ARRAY(struct sr_step) steps;
    bool real; /* it runs on real CPython, and `stores` counts the real interpreter's stores */
};

/* The schedule steps that inject a fault. */
static inline bool sr_op_is_fault(enum sr_op op) {
    return op == SR_OP_FAIL || op == SR_OP_CUT;
}

/* The operand that places a sample or an advance inside the next step. Null for other steps. */
static inline uint64_t *sr_step_stores(struct sr_step *step) {
    if (step->op == SR_OP_SAMPLE)
        return &step->operands[SR_SAMPLE_STORES];
    return step->op == SR_OP_ADVANCE ? &step->operands[SR_ADVANCE_STORES] : NULL;
}

/* A step with every operand at its default. */
struct sr_step sr_step_of(enum sr_op op);
void sr_case_copy(struct sr_case *copy, const struct sr_case *original);
/* Drops the steps that have this role. */
void sr_case_drop(struct sr_case *test_case, enum sr_op_role role);
void sr_case_release(struct sr_case *test_case);

#endif
