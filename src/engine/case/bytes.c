#include "engine/case/bytes.h"

#include <string.h>
#include <strings.h>

#include "layout/catalog.h"

_Static_assert(SR_OP_COUNT <= 64 && SR_KIND_COUNT <= 64, "a target has one bit for each");

#define OP(name) (UINT64_C(1) << SR_OP_##name)
#define KIND(name) (UINT64_C(1) << SR_KIND_##name)

#define SCHEDULE (OP(SAMPLE) | OP(ADVANCE) | OP(FAIL) | OP(CUT) | OP(KILL))
#define FREEING (OP(FREE) | OP(TRIM) | OP(CHURN) | OP(ARENA))
#define CALLS (OP(PROCESS) | OP(CALL) | OP(RETURN) | OP(CODE))
#define THREADS (OP(THREAD) | OP(THREADS) | OP(EXIT) | OP(END_INTERPRETER))
#define GENERATORS (OP(CREATE) | OP(RESUME) | OP(YIELD) | OP(THROW) | OP(CLOSE))
#define FRAMES (CALLS | GENERATORS | OP(STEP) | OP(RAISE) | OP(MISCALL))
#define TASKS                                                                                      \
    (OP(LOOP) | OP(TASK) | OP(RUN) | OP(AWAIT) | OP(SUSPEND) | OP(GREENLET) | OP(GREENLETS))
#define CORRUPTION (OP(POKE) | OP(SMASH))

const struct sr_fuzz_target sr_targets[SR_TARGET_COUNT] = {
    [SR_TARGET_ANY] = {"any", 0, UINT64_MAX, UINT64_MAX, {SR_NO_FIELD}},
    [SR_TARGET_INTERPRETER] = {"interpreter",
                               1,
                               SCHEDULE | CALLS | FREEING | THREADS | CORRUPTION,
                               KIND(NONE) | KIND(RUNTIME) | KIND(INTERPRETER) | KIND(THREAD) |
                                   KIND(CFRAME),
                               {SR_NO_FIELD}},
    [SR_TARGET_STACK_CHUNK] = {"stack_chunk",
                               1,
                               SCHEDULE | CALLS | OP(THREAD) | OP(EXIT) | CORRUPTION,
                               KIND(CHUNK),
                               {SR_THREAD_CHUNK, SR_THREAD_TOP, SR_THREAD_LIMIT,
                                SR_THREAD_CURRENT_FRAME, SR_CFRAME_CURRENT_FRAME,
                                SR_FRAME_PREVIOUS}},
    [SR_TARGET_FRAME] = {"frame",
                         1,
                         SCHEDULE | FRAMES | CORRUPTION,
                         KIND(FRAME) | KIND(CFRAME) | KIND(GENERATOR) | KIND(FRAME_OBJECT),
                         {SR_THREAD_CURRENT_FRAME, SR_THREAD_BASE_FRAME, SR_THREAD_ANCHOR,
                          SR_THREAD_ANCHOR_SEQ}},
    [SR_TARGET_CODE] = {"code",
                        1,
                        SCHEDULE | CALLS | FREEING | OP(STEP) | OP(THREAD) | CORRUPTION,
                        KIND(CODE) | KIND(STRING) | KIND(LINETABLE) | KIND(TLBC) | KIND(TYPE) |
                            KIND(OBJECT),
                        {SR_FRAME_EXECUTABLE, SR_FRAME_INSTRUCTION, SR_FRAME_TLBC_INDEX}},
    [SR_TARGET_RACE] = {"race", 4, SCHEDULE | FRAMES | FREEING | THREADS, 0, {SR_NO_FIELD}},
    [SR_TARGET_TASKS] = {"tasks",
                         3,
                         SCHEDULE | CALLS | FREEING | OP(STEP) | THREADS | TASKS | CORRUPTION,
                         KIND(TASK) | KIND(NODE) | KIND(SET) | KIND(INT) | KIND(AWAITED) |
                             KIND(GREENLET) | KIND(GENERATOR),
                         {SR_FRAME_STACKTOP, SR_FRAME_STACKPOINTER, SR_FRAME_PREVIOUS,
                          SR_FRAME_INSTRUCTION, SR_THREAD_RUNNING_LOOP, SR_THREAD_RUNNING_TASK}},
};

const struct sr_fuzz_target *sr_target_named(const char *name) {
    for (size_t i = 0; i < SR_TARGET_COUNT; i++)
        if (strcasecmp(name, sr_targets[i].name) == 0)
            return &sr_targets[i];
    return NULL;
}

static bool admits_field(const struct sr_fuzz_target *target, uint64_t field) {
    for (size_t i = 0; i < SR_TARGET_EXTRA_FIELDS; i++)
        if (target->extra_fields[i] == field)
            return true;
    return (target->kinds >> sr_fields[field].kind & 1) != 0;
}

bool sr_target_admits(const struct sr_fuzz_target *target, const struct sr_step *step) {
    if ((target->ops >> step->op & 1) == 0)
        return false;
    if (step->op == SR_OP_POKE)
        return admits_field(target, step->operands[SR_POKE_FIELD]);
    return step->op != SR_OP_SMASH || (target->kinds >> step->operands[SR_SMASH_KIND] & 1) != 0;
}

static uint8_t take_byte(struct sr_slice *rest) {
    if (rest->length == 0)
        return 0;
    rest->length--;
    return (uint8_t)*rest->bytes++;
}

const struct sr_fuzz_target *sr_target_of_input(struct sr_slice input) {
    return &sr_targets[take_byte(&input) % SR_TARGET_COUNT];
}

/* An operand's greatest value in an input without the `wide` mark. Its least one, if it is new. */
static uint64_t narrow_max(enum sr_op op, size_t operand) {
    static const struct {
        enum sr_op op;
        size_t operand;
        uint64_t max;
    } widened[] = {
        {SR_OP_CALL, SR_CALL_CODE, 0},
        {SR_OP_SAMPLE, SR_SAMPLE_REPEATS, 0},
        {SR_OP_CODE, SR_DEFINE_PADDING, 5000},
        {SR_OP_CODE, SR_DEFINE_FIRST_LINE, 1000000},
        {SR_OP_CODE, SR_DEFINE_CHARACTER, 0},
        {SR_OP_CODE, SR_DEFINE_VARIANT, 0},
        {SR_OP_POKE, SR_POKE_FIELD, SR_GREENLET_FRAME},
        {SR_OP_LOOP, SR_LOOP_FRAMES, 0},
        {SR_OP_TASK, SR_NEW_TASK_PADDING, 0},
        {SR_OP_TASK, SR_NEW_TASK_CHARACTER, 0},
    };
    for (size_t i = 0; i < SR_COUNT_OF(widened); i++)
        if (widened[i].op == op && widened[i].operand == operand)
            return widened[i].max;
    return sr_ops[op].operands[operand].max;
}

enum { NARROW_OPS = SR_OP_GREENLET + 1 };

static uint64_t take_number(struct sr_slice *rest) {
    uint64_t number = 0;
    uint8_t byte = 0x80;
    for (unsigned shift = 0; shift < 64 && byte >= 0x80; shift += 7) {
        byte = take_byte(rest);
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    return number;
}

static uint64_t take_operand(struct sr_slice *rest, const struct sr_operand_info *info,
                             uint64_t max) {
    if (max == info->min)
        return max;
    uint64_t number = take_number(rest), span = max - info->min;
    if (info->scale == SR_SCALE_BITS)
        number = (number >> 1) ^ (0 - (number & 1));
    return info->min + (number <= span ? number : number % (span + 1));
}

static struct sr_step take_step(struct sr_slice *rest, bool wide) {
    struct sr_step step = sr_step_of(take_byte(rest) % (wide ? SR_OP_COUNT : NARROW_OPS));
    const struct sr_operand_info *operands = sr_ops[step.op].operands;
    uint64_t present = wide ? take_number(rest) : take_byte(rest);
    for (size_t i = 0; operands[i].key != NULL; i++)
        if (present >> i & 1)
            step.operands[i] =
                take_operand(rest, &operands[i], wide ? operands[i].max : narrow_max(step.op, i));
    return step;
}

/* Long enough that no input from before it had a meaning holds it by chance. */
static const char release_mark[] = "\xffPython3";
enum { MARK_SIZE = sizeof release_mark - 1, RELEASE_SIZE = MARK_SIZE + 3 };

static const char real_mark[] = "\xffRealCPy", wide_mark[] = "\xffSteps/2";
_Static_assert(sizeof real_mark == MARK_SIZE + 1 && sizeof wide_mark == MARK_SIZE + 1, "one size");

static bool take_mark(struct sr_slice *rest, const char *mark) {
    if (rest->length < MARK_SIZE || memcmp(rest->bytes, mark, MARK_SIZE) != 0)
        return false;
    *rest = (struct sr_slice){rest->bytes + MARK_SIZE, rest->length - MARK_SIZE};
    return true;
}

static const struct sr_layout *take_build(struct sr_slice *rest) {
    const struct sr_layout *numbered = sr_layout_builtin(take_byte(rest) % SR_NUMBERED_LAYOUTS);
    if (rest->length < RELEASE_SIZE || !take_mark(rest, release_mark))
        return numbered;
    uint32_t minor = take_byte(rest), patch = take_byte(rest);
    const struct sr_layout *named =
        sr_layout_nearest(3 << 24 | minor << 16 | patch << 8 | 0xf0, take_byte(rest) != 0);
    return named != NULL ? named : numbered;
}

void sr_case_decode(struct sr_case *test_case, struct sr_slice input,
                    const struct sr_fuzz_target *target) {
    if (target == NULL)
        target = sr_target_of_input(input);
    take_byte(&input);
    test_case->layout = take_build(&input);
    test_case->real = take_mark(&input, real_mark);
    bool wide = take_mark(&input, wide_mark);
    test_case->steps.count = 0;
    while (input.length > 0 && test_case->steps.count < SR_MAX_STEPS) {
        struct sr_step step = take_step(&input, wide);
        if (sr_target_admits(target, &step))
            *SR_PUSH(test_case->steps) = step;
    }
}

static uint8_t *put_number(uint8_t *at, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

/* A number takes at most ten bytes. */
enum { LONGEST_STEP = 3 + 10 * SR_MAX_OPERANDS };

/* A narrow step has at most seven operands, so its bytes are the same with the mark and without. */
static size_t put_step(uint8_t bytes[LONGEST_STEP], const struct sr_step *step) {
    const struct sr_operand_info *operands = sr_ops[step->op].operands;
    uint64_t present = 0;
    for (size_t i = 0; operands[i].key != NULL; i++)
        present |= (uint64_t)(step->operands[i] != operands[i].min) << i;
    bytes[0] = (uint8_t)step->op;
    uint8_t *at = put_number(bytes + 1, present);
    for (size_t i = 0; operands[i].key != NULL; i++) {
        uint64_t number = step->operands[i] - operands[i].min;
        if (operands[i].scale == SR_SCALE_BITS)
            number = (number << 1) ^ (0 - (number >> 63));
        if (present >> i & 1)
            at = put_number(at, number);
    }
    return (size_t)(at - bytes);
}

static bool is_wide(const struct sr_step *step) {
    const struct sr_operand_info *operands = sr_ops[step->op].operands;
    for (size_t i = 0; operands[i].key != NULL; i++)
        if (step->operands[i] != operands[i].min && step->operands[i] > narrow_max(step->op, i))
            return true;
    return (int)step->op >= NARROW_OPS;
}

static void put_build(struct sr_text *input, const struct sr_layout *layout, size_t limit) {
    const struct sr_layout *nearest =
        layout == NULL ? NULL : sr_layout_nearest(layout->version, layout->free_threaded);
    uint8_t number = SR_NUMBERED_LAYOUTS - 1;
    while (number > 0 && sr_layout_builtin(number) != nearest)
        number--;
    sr_text_append(input, &number, 1);
    if (nearest == NULL || nearest == sr_layout_builtin(number) ||
        input->length + RELEASE_SIZE > limit)
        return;
    const uint8_t release[] = {(uint8_t)(nearest->version >> 16), (uint8_t)(nearest->version >> 8),
                               nearest->free_threaded};
    sr_text_append(input, release_mark, MARK_SIZE);
    sr_text_append(input, release, sizeof release);
}

void sr_case_encode(struct sr_text *input, const struct sr_case *test_case,
                    const struct sr_fuzz_target *target, size_t limit) {
    sr_text_clear(input);
    sr_text_append(input, &(uint8_t){(uint8_t)(target - sr_targets)}, 1);
    put_build(input, test_case->layout, limit);
    if (test_case->real && input->length + MARK_SIZE <= limit)
        sr_text_append(input, real_mark, MARK_SIZE);
    size_t start = input->length;
    bool wide = false;
    for (size_t i = 0; i < test_case->steps.count; i++) {
        uint8_t bytes[LONGEST_STEP];
        size_t length = put_step(bytes, &test_case->steps.items[i]);
        bool widens = !wide && is_wide(&test_case->steps.items[i]);
        if (input->length + length + (widens ? MARK_SIZE : 0) > limit)
            break;
        if (widens) {
            sr_text_append(input, wide_mark, MARK_SIZE);
            memmove(input->bytes + start + MARK_SIZE, input->bytes + start,
                    input->length - start - MARK_SIZE);
            memcpy(input->bytes + start, wide_mark, MARK_SIZE);
        }
        wide |= widens;
        sr_text_append(input, bytes, length);
    }
}
