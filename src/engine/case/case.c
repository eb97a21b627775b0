#include "engine/case/case.h"

#include <string.h>

static const char *code_word(uint64_t value) {
    static const char *const words[SR_CODES] = {"a", "b", "c", "d", "e", "f", "g", "h",
                                                "w", "x", "y", "z", "p", "q", "r", "s"};
    return words[value];
}

static const char *generator_word(uint64_t value) {
    return code_word(SR_FUNCTIONS + value);
}

static const char *optional_function_word(uint64_t value) {
    return value == 0 ? "none" : code_word(value - 1);
}

static const char *call_via_word(uint64_t value) {
    static const char *const words[] = {"inline", "generic", "c", "constructor"};
    return words[value];
}

static const char *resume_via_word(uint64_t value) {
    static const char *const words[] = {"c", "loop", "delegate"};
    return words[value];
}

static const char *text_form_word(uint64_t value) {
    static const char *const words[] = {"ascii", "latin1", "ucs2", "ucs4", "non-compact"};
    return words[value];
}

static const char *coroutine_word(uint64_t value) {
    return code_word(SR_FIRST_COROUTINE + value);
}

static const char *loop_word(uint64_t value) {
    static const char *const words[] = {"asyncio", "uvloop"};
    return words[value];
}

static const char *task_name_word(uint64_t value) {
    static const char *const words[] = {"counted", "text", "huge"};
    return words[value];
}

static const char *task_start_word(uint64_t value) {
    static const char *const words[] = {"later", "eager"};
    return words[value];
}

static const char *task_parent_word(uint64_t value) {
    static const char *const words[] = {"none", "group"};
    return words[value];
}

static const char *suspend_on_word(uint64_t value) {
    static const char *const words[] = {"future", "task", "gather"};
    return words[value];
}

static const char *loop_frames_word(uint64_t value) {
    return value == SR_LOOP_ONE_FRAME ? "one" : "all";
}

static const char *sharing_word(uint64_t value) {
    return value == SR_USE_SAME ? "same" : "new";
}

static const char *then_word(uint64_t value) {
    return value == SR_THEN_STAY ? "stay" : "exit";
}

static const char *pthreads_word(uint64_t value) {
    return value == SR_PTHREADS_NEW ? "new" : "reused";
}

static const char *addresses_word(uint64_t value) {
    static const char *const words[] = {"middle", "low", "2g", "4g", "high"};
    return words[value];
}

static const char *kind_word(uint64_t value) {
    return sr_kind_names[value];
}

static const char *field_word(uint64_t value) {
    return sr_fields[value].name;
}

static const char *poke_base_word(uint64_t value) {
    if (value >= SR_BASE_OBJECT)
        return sr_kind_names[value - SR_BASE_OBJECT + 1];
    return value == SR_BASE_ZERO ? "zero" : "old";
}

#define WORDS(key, min, max, word)                                                                 \
    { key, min, max, SR_SCALE_CHOICE, word }
#define COUNT(key, min, max)                                                                       \
    { key, min, max, SR_SCALE_COUNT, NULL }
#define NUMBER(key, min, max)                                                                      \
    { key, min, max, SR_SCALE_NUMBER, NULL }
#define BYTES(key, max)                                                                            \
    { key, 0, max, SR_SCALE_BYTES, NULL }
#define BITS(key)                                                                                  \
    { key, 0, UINT64_MAX, SR_SCALE_BITS, NULL }

#define FUNCTION WORDS("function", 0, SR_FUNCTIONS - 1, code_word)
#define OPTIONAL_FUNCTION(key) WORDS(key, 0, SR_FUNCTIONS, optional_function_word)
#define GENERATOR WORDS("generator", 0, SR_GENERATORS - 1, generator_word)
#define CODE WORDS("code", 0, SR_CODES - 1, code_word)
#define TASK COUNT("task", 1, SR_CASE_TASKS)
#define READ COUNT("read", 1, UINT32_MAX), WORDS("of", 0, SR_KIND_COUNT - 1, kind_word)
#define STORES COUNT("stores", 0, UINT32_MAX - 1)
#define NTH(key) COUNT(key, 1, 256)
#define SHARING(key) WORDS(key, 0, SR_USE_NEW, sharing_word)
#define MANY(most) COUNT("times", 1, most), FUNCTION, COUNT("depth", 0, 1100), SHARING("code")

enum { LAST_CODE_POINT = 0x10ffff, PID_MAX_LIMIT = 1 << 22 };

/* docs/case-format.md says what each one does. */
const struct sr_op_info sr_ops[SR_OP_COUNT] = {
    [SR_OP_CALL] = {"call",
                    SR_ROLE_PROGRAM,
                    true,
                    {FUNCTION, WORDS("via", 0, SR_CALL_CONSTRUCTOR, call_via_word),
                     COUNT("times", 1, 20000), SHARING("code")}},
    [SR_OP_RETURN] = {"return",
                      SR_ROLE_PROGRAM,
                      false,
                      {COUNT("times", 1, 20000), OPTIONAL_FUNCTION("finalizer")}},
    [SR_OP_SAMPLE] = {"sample", SR_ROLE_SCHEDULE, false, {STORES, COUNT("repeats", 0, 1100)}},
    [SR_OP_ADVANCE] = {"advance",
                       SR_ROLE_SCHEDULE,
                       false,
                       {READ, STORES, BYTES("byte", UINT32_MAX)}},
    [SR_OP_FAIL] = {"fail", SR_ROLE_SCHEDULE, false, {READ}},
    [SR_OP_CUT] = {"cut", SR_ROLE_SCHEDULE, false, {READ, BYTES("bytes", UINT32_MAX)}},
    [SR_OP_STEP] = {"step", SR_ROLE_PROGRAM, false, {NUMBER("lines", 1, 20000)}},
    [SR_OP_RAISE] = {"raise", SR_ROLE_PROGRAM, false, {COUNT("frames", 1, 256)}},
    [SR_OP_MISCALL] = {"miscall", SR_ROLE_PROGRAM, true, {FUNCTION}},
    [SR_OP_CODE] = {"code",
                    SR_ROLE_PROGRAM,
                    true,
                    {CODE, WORDS("text", 0, SR_TEXT_NON_COMPACT, text_form_word),
                     BYTES("padding", 70000), COUNT("file", 1, 4), NUMBER("first-line", 1, 1100000),
                     COUNT("extra-lines", 0, 20000), BYTES("extra-bytes", 200000),
                     NUMBER("character", 0, LAST_CODE_POINT),
                     WORDS("variant", 0, UINT16_MAX, NULL)}},
    [SR_OP_FREE] = {"free", SR_ROLE_PROGRAM, true, {CODE}},
    [SR_OP_CREATE] = {"create", SR_ROLE_PROGRAM, true, {GENERATOR}},
    [SR_OP_RESUME] = {"resume",
                      SR_ROLE_PROGRAM,
                      true,
                      {GENERATOR, WORDS("via", 0, SR_RESUME_DELEGATE, resume_via_word)}},
    [SR_OP_YIELD] = {"yield", SR_ROLE_PROGRAM, false, {{0}}},
    [SR_OP_THROW] = {"throw", SR_ROLE_PROGRAM, true, {GENERATOR, OPTIONAL_FUNCTION("method")}},
    [SR_OP_CLOSE] = {"close", SR_ROLE_PROGRAM, true, {GENERATOR}},
    [SR_OP_THREAD] = {"thread",
                      SR_ROLE_PROGRAM,
                      true,
                      {COUNT("thread", 1, SR_CASE_THREADS),
                       COUNT("interpreter", 0, SR_CASE_INTERPRETERS - 1)}},
    [SR_OP_EXIT] = {"exit", SR_ROLE_PROGRAM, false, {{0}}},
    [SR_OP_END_INTERPRETER] = {"end-interpreter",
                               SR_ROLE_PROGRAM,
                               true,
                               {COUNT("interpreter", 1, SR_CASE_INTERPRETERS - 1)}},
    [SR_OP_POKE] = {"poke",
                    SR_ROLE_CORRUPTION,
                    true,
                    {WORDS("field", 1, SR_FIELD_COUNT - 1, field_word), NTH("nth"),
                     WORDS("base", 0, SR_BASE_OF(SR_KIND_COUNT - 1), poke_base_word),
                     NTH("base-nth"), BITS("add")}},
    [SR_OP_SMASH] = {"smash",
                     SR_ROLE_CORRUPTION,
                     true,
                     {WORDS("kind", 1, SR_KIND_COUNT - 1, kind_word), NTH("nth"),
                      BYTES("offset", UINT32_MAX), BITS("value"), COUNT("bytes", 1, 8)}},
    [SR_OP_LOOP] = {"loop",
                    SR_ROLE_PROGRAM,
                    true,
                    {WORDS("kind", 0, SR_LOOP_UVLOOP, loop_word),
                     WORDS("frames", 0, SR_LOOP_ALL_FRAMES, loop_frames_word)}},
    [SR_OP_TASK] = {"task",
                    SR_ROLE_PROGRAM,
                    true,
                    {TASK, WORDS("coroutine", 0, SR_COROUTINES - 2, coroutine_word),
                     WORDS("name", 0, SR_NAME_HUGE, task_name_word),
                     WORDS("start", 0, SR_START_EAGER, task_start_word),
                     WORDS("parent", 0, SR_PARENT_GROUP, task_parent_word),
                     COUNT("times", 1, SR_CASE_TASKS), BYTES("padding", 1500),
                     NUMBER("character", 0, LAST_CODE_POINT)}},
    [SR_OP_RUN] = {"run", SR_ROLE_PROGRAM, true, {TASK}},
    [SR_OP_AWAIT] = {"await",
                     SR_ROLE_PROGRAM,
                     true,
                     {WORDS("coroutine", 0, SR_COROUTINES - 1, coroutine_word),
                      COUNT("times", 1, 4096)}},
    [SR_OP_SUSPEND] = {"suspend",
                       SR_ROLE_PROGRAM,
                       false,
                       {WORDS("on", 0, SR_ON_GATHER, suspend_on_word), TASK,
                        COUNT("times", 1, SR_CASE_TASKS)}},
    [SR_OP_GREENLET] = {"greenlet",
                        SR_ROLE_PROGRAM,
                        true,
                        {COUNT("greenlet", 1, SR_CASE_GREENLETS)}},
    [SR_OP_KILL] = {"kill", SR_ROLE_SCHEDULE, false, {READ}},
    [SR_OP_TRIM] = {"trim", SR_ROLE_PROGRAM, false, {{0}}},
    [SR_OP_PROCESS] = {"process",
                       SR_ROLE_PROGRAM,
                       false,
                       {WORDS("addresses", 0, SR_ADDRESSES_HIGH, addresses_word),
                        NUMBER("first-tid", 0, PID_MAX_LIMIT - 1),
                        WORDS("pthreads", 0, SR_PTHREADS_REUSED, pthreads_word)}},
    [SR_OP_THREADS] = {"threads",
                       SR_ROLE_PROGRAM,
                       false,
                       {MANY(SR_UNNAMED_THREADS), SHARING("interpreters"),
                        WORDS("then", 0, SR_THEN_EXIT, then_word)}},
    [SR_OP_GREENLETS] = {"greenlets", SR_ROLE_PROGRAM, false, {MANY(SR_UNNAMED_GREENLETS)}},
    [SR_OP_CHURN] = {"churn", SR_ROLE_PROGRAM, false, {NUMBER("times", 1, 70000)}},
    [SR_OP_ARENA] = {"arena", SR_ROLE_PROGRAM, false, {{0}}},
};

struct sr_step sr_step_of(enum sr_op op) {
    struct sr_step step = {.op = op};
    for (size_t i = 0; sr_ops[op].operands[i].key != NULL; i++)
        step.operands[i] = sr_ops[op].operands[i].min;
    return step;
}

void sr_case_copy(struct sr_case *copy, const struct sr_case *original) {
    copy->layout = original->layout;
    copy->real = original->real;
    SR_RESERVE(copy->steps, original->steps.count + 1);
    copy->steps.count = original->steps.count;
    if (original->steps.count > 0)
        memcpy(copy->steps.items, original->steps.items,
               original->steps.count * sizeof(struct sr_step));
}

void sr_case_drop(struct sr_case *test_case, enum sr_op_role role) {
    size_t kept = 0;
    for (size_t i = 0; i < test_case->steps.count; i++)
        if (sr_ops[test_case->steps.items[i].op].role != role)
            test_case->steps.items[kept++] = test_case->steps.items[i];
    test_case->steps.count = kept;
}

void sr_case_release(struct sr_case *test_case) {
    SR_RELEASE(test_case->steps);
}
