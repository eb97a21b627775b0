#include "cpython/model/code.h"

#include <string.h>

#include "base/random.h"
#include "base/utf8.h"
#include "cpython/model/action_log.h"
#include "cpython/model/bytecode.h"
#include "cpython/model/heap.h"
#include "cpython/model/strings.h"

enum {
    LOCALS = 2,
    STACK_SLOTS = 4,
    STATEMENTS = 3,
    FIRST_TLBC_SLOTS = 16,
    FUNCTION_FLAGS = 0x3, /* CO_OPTIMIZED | CO_NEWLOCALS */
};

/* What a variant chooses. Each has a number of its own, which is 0 for the plainest code. */
enum choice { FLAGS, PRELUDE, LOCAL_COUNT, QUALNAME_HEADER, NAME_HEADER, FILE_HEADER };

static uint64_t choose(const struct sr_model_code *code, enum choice choice) {
    return code->variant == 0 ? 0 : sr_mix((uint64_t)code->variant << 8 | choice);
}

static uint32_t flags_of(const struct sr_model_code *code) {
    enum {
        CO_GENERATOR = 0x20,
        CO_COROUTINE = 0x80,
        CO_ITERABLE_COROUTINE = 0x100,
        CO_ASYNC_GENERATOR = 0x200
    };
    /* *args, **kwargs, nested, future annotations, unmonitored, has a docstring, is a method. */
    enum { INCIDENTAL_FLAGS = 0x4 | 0x8 | 0x10 | 0x1000000 | 0x2000000 | 0x4000000 | 0x8000000 };
    uint64_t noise = choose(code, FLAGS);
    bool is_module = !code->generator && noise >> 61 == 7;
    uint32_t flags = is_module ? 0 : FUNCTION_FLAGS | (noise & INCIDENTAL_FLAGS);
    if (!code->awaits)
        return flags | (code->generator ? CO_GENERATOR | (noise & CO_ITERABLE_COROUTINE) : 0);
    return flags | (code->generator_type == SR_TYPE_COROUTINE ? CO_COROUTINE : CO_ASYNC_GENERATOR);
}

static struct sr_true_code *truth_of(struct sr_model *model, const struct sr_model_code *code) {
    return &model->timeline->truth.codes.items[code->truth];
}

static void begin_life(struct sr_model *model, struct sr_model_code *code) {
    struct sr_truth *truth = &model->timeline->truth;
    code->exists = true;
    code->lives++;
    code->truth = (uint32_t)truth->codes.count;
    *SR_PUSH(truth->codes) =
        (struct sr_true_code){.life = {sr_timeline_end(model->timeline), SR_FOREVER}};
}

static void make_linetable(struct sr_model *model, struct sr_model_code *code) {
    struct sr_text *table = &model->text;
    sr_text_clear(table);
    sr_bytecode_encode_lines(code, table);
    size_t size = sr_at(model, SR_LINETABLE_DATA) + table->length + 1;
    code->linetable = sr_model_allocate(model, SR_KIND_LINETABLE, size, code->truth);
    sr_image_start_object(model, size, SR_TYPE_BYTES);
    sr_image_set(model, SR_LINETABLE_LENGTH, table->length);
    memcpy(model->image.bytes + sr_at(model, SR_LINETABLE_DATA), table->bytes, table->length);
    sr_image_put(model, code->linetable.address);
}

static void append_string(struct sr_text *text, const char *string) {
    sr_text_append(text, string, strlen(string));
}

static void append_character(struct sr_text *text, uint64_t character) {
    char bytes[SR_UTF8_LONGEST];
    if (sr_is_surrogate(character))
        character = SR_REPLACEMENT_CHARACTER;
    if (character != 0)
        sr_text_append(text, bytes, sr_utf8_encode((uint32_t)character, bytes));
}

/* Only a path can hold a lone surrogate. */
static uint64_t character_of_name(const uint64_t *operands) {
    return sr_is_surrogate(operands[SR_DEFINE_CHARACTER]) ? 0 : operands[SR_DEFINE_CHARACTER];
}

/* With a character it is made of that, so any limit in bytes can fall inside one. */
static void append_padding(struct sr_text *text, const uint64_t *operands) {
    static const char letters[] =
        "Loooooooooooooooooooooooooooooooooooooooooooooooooooooooooooooong";
    uint64_t length = operands[SR_DEFINE_PADDING], character = character_of_name(operands);
    for (; character != 0 && length > 1; length--)
        append_character(text, character);
    for (uint64_t done = 0; done < length; done += sizeof letters - 1)
        sr_text_append(text, letters, SR_MIN(length - done, sizeof letters - 1));
}

static const char *const text_marks[] = {"", "\u00e9", "\u03bb", "\U0001d4b3", ""};

void sr_model_code_name(struct sr_text *name, const uint64_t *operands, unsigned life) {
    append_string(name, sr_ops[SR_OP_CODE].operands[SR_DEFINE_CODE].word(operands[SR_DEFINE_CODE]));
    append_string(name, text_marks[operands[SR_DEFINE_TEXT]]);
    append_character(name, character_of_name(operands));
    if (life > 1)
        sr_text_printf(name, "_%u", life);
}

void sr_model_code_file(struct sr_text *file, const uint64_t *operands) {
    static const char *const files[] = {"app.py", "lib.py", "util.py", "main.py"};
    size_t start = file->length;
    append_string(file, text_marks[operands[SR_DEFINE_TEXT]]);
    append_character(file, operands[SR_DEFINE_CHARACTER]);
    append_string(file, operands[SR_DEFINE_PADDING] > 0 || file->length > start ? "/" : "");
    append_string(file, files[operands[SR_DEFINE_FILE] - 1]);
}

static struct sr_block make_string(struct sr_model *model, struct sr_model_code *code,
                                   struct sr_true_text text, enum choice choice,
                                   const uint64_t *operands) {
    struct sr_string_form form = {.noise = choose(code, choice)};
    if (operands != NULL && operands[SR_DEFINE_TEXT] == SR_TEXT_NON_COMPACT)
        form.data = &code->text_data[FILE_HEADER - choice];
    if (operands != NULL && sr_is_surrogate(operands[SR_DEFINE_CHARACTER]))
        form.surrogate = (uint32_t)operands[SR_DEFINE_CHARACTER];
    return sr_model_make_string(model, sr_truth_text(&model->timeline->truth, text), code->truth,
                                form);
}

/* The strings are made in the reverse of the order that frees them, so that the next code's
 * strings take exactly these addresses. `operands` may be null. */
static void make_strings(struct sr_model *model, struct sr_model_code *code,
                         const uint64_t *operands) {
    const struct sr_true_code *known = truth_of(model, code);
    if (known->qualname.length > known->name.length)
        code->qualname = make_string(model, code, known->qualname, QUALNAME_HEADER, operands);
    code->name = make_string(model, code, known->name, NAME_HEADER, operands);
    code->file = make_string(model, code, known->file, FILE_HEADER, operands);
}

static void name_code(struct sr_model *model, struct sr_model_code *code,
                      const uint64_t *operands) {
    struct sr_truth *truth = &model->timeline->truth;
    struct sr_true_code *known = truth_of(model, code);
    struct sr_text *text = &model->text;
    sr_text_clear(text);
    append_padding(text, operands);
    size_t padding = text->length;
    append_string(text, padding > 0 ? "." : "");
    uint32_t qualifier = (uint32_t)text->length;
    sr_model_code_name(text, operands, code->lives);
    known->qualname = sr_truth_add_text(truth, sr_text_slice(text));
    known->name = (struct sr_true_text){known->qualname.offset + qualifier,
                                        known->qualname.length - qualifier};
    text->length = padding;
    sr_model_code_file(text, operands);
    known->file = sr_truth_add_text(truth, sr_text_slice(text));
}

static void make_tlbc_array(struct sr_model *model, struct sr_model_code *code, size_t slots) {
    size_t entries = sr_at(model, SR_TLBC_ENTRIES);
    code->tlbc = sr_model_allocate(model, SR_KIND_TLBC, entries + slots * SR_WORD, code->truth);
    sr_image_start(model, code->tlbc.size);
    sr_image_set(model, SR_TLBC_COUNT, slots);
    for (uint32_t i = 0; i == 0 || i < code->copies.count; i++) {
        uint64_t copy = sr_code_bytecode(model, code, i);
        memcpy(model->image.bytes + entries + (size_t)i * SR_WORD, &copy, SR_WORD);
    }
    sr_image_put(model, code->tlbc.address);
}

static void make_code_object(struct sr_model *model, struct sr_model_code *code, uint32_t locals,
                             uint32_t stack_slots, uint32_t version) {
    size_t size = sr_at(model, SR_CODE_BYTECODE) + (size_t)code->units * SR_UNIT_SIZE;
    code->frame_size = sr_at(model, SR_FRAME_LOCALSPLUS) + (locals + stack_slots) * SR_WORD;
    code->block = sr_model_allocate(model, SR_KIND_CODE, size, code->truth);
    code->copies.count = 0;
    if (sr_has(model, SR_CODE_TLBC))
        make_tlbc_array(model, code, FIRST_TLBC_SLOTS);

    sr_image_start_object(model, size, SR_TYPE_CODE);
    sr_image_set(model, SR_CODE_UNITS, code->units);
    sr_image_set(model, SR_CODE_FLAGS, flags_of(code));
    sr_image_set(model, SR_CODE_STACKSIZE, stack_slots);
    sr_image_set(model, SR_CODE_NLOCALSPLUS, locals);
    sr_image_set(model, SR_CODE_FRAMESIZE, code->frame_size / SR_WORD);
    sr_image_set(model, SR_CODE_FIRST_LINE, (uint32_t)code->first_line);
    sr_image_set(model, SR_CODE_VERSION, version);
    sr_image_set(model, SR_CODE_FILENAME,
                 (code->file.address != 0 ? code->file : code->name).address);
    sr_image_set(model, SR_CODE_NAME, code->name.address);
    sr_image_set(model, SR_CODE_QUALNAME,
                 (code->qualname.address != 0 ? code->qualname : code->name).address);
    sr_image_set(model, SR_CODE_LINETABLE, code->linetable.address);
    sr_image_set(model, SR_CODE_FIRST_TRACEABLE, (uint32_t)code->first_traceable);
    sr_image_set(model, SR_CODE_TLBC, code->tlbc.address);
    sr_bytecode_fill_image(model, code,
                           (uint8_t *)model->image.bytes + sr_at(model, SR_CODE_BYTECODE));
    sr_image_put(model, code->block.address);
}

static void define(struct sr_model *model, const uint64_t *operands) {
    enum { MOST_CELLS = 5, SLOTS_FOR_AN_AWAIT = 3 };
    size_t slot = operands[SR_DEFINE_CODE];
    struct sr_model_code *code = model->codes[slot];
    begin_life(model, code);
    code->variant = (uint32_t)operands[SR_DEFINE_VARIANT];
    code->generator = slot >= SR_FUNCTIONS;
    code->awaits = slot >= SR_FIRST_COROUTINE;
    code->generator_type = slot == SR_CODES - 1 ? SR_TYPE_ASYNC_GENERATOR
                           : code->awaits       ? SR_TYPE_COROUTINE
                                                : SR_TYPE_GENERATOR;
    /* A generator function starts with RETURN_GENERATOR and POP_TOP. Every other plain function
     * starts with a MAKE_CELL. */
    code->first_traceable =
        code->generator ? 2 : (int32_t)(slot % 2 + choose(code, PRELUDE) % (MOST_CELLS + 1));
    code->first_line = (int32_t)operands[SR_DEFINE_FIRST_LINE];
    code->statements = STATEMENTS + (uint32_t)operands[SR_DEFINE_EXTRA_LINES];
    code->units = (uint32_t)code->first_traceable + 1 + code->statements * SR_STATEMENT_UNITS;
    uint32_t slots = LOCALS + STACK_SLOTS + (uint32_t)(operands[SR_DEFINE_EXTRA_BYTES] / SR_WORD);
    code->locals =
        (uint32_t)((LOCALS + (choose(code, LOCAL_COUNT) >> 1)) % (slots - SLOTS_FOR_AN_AWAIT + 1));
    make_linetable(model, code);
    name_code(model, code, operands);
    make_strings(model, code, operands);
    make_code_object(model, code, code->locals, slots - code->locals,
                     ++model->thread->interpreter->next_code_version);
}

static struct sr_model_code *take_from_pool(struct sr_model *model, uint32_t slot) {
    if (model->codes_used == model->code_pool.count)
        *SR_PUSH(model->code_pool) = sr_alloc(sizeof(struct sr_model_code));
    struct sr_model_code *code = model->code_pool.items[model->codes_used++];
    sr_code_clear(code, slot);
    return code;
}

void sr_codes_reset(struct sr_model *model) {
    model->codes_used = 0;
    for (uint32_t slot = 0; slot < SR_CODES; slot++)
        model->codes[slot] = take_from_pool(model, slot);
    model->trampoline = model->init_shim = (struct sr_model_code){0};
}

struct sr_model_code *sr_code_need(struct sr_model *model, size_t slot) {
    if (!model->codes[slot]->exists) {
        struct sr_step step = sr_step_of(SR_OP_CODE);
        step.operands[SR_DEFINE_CODE] = slot;
        if (sr_level(model, 0)->kind != SR_LEVEL_LINKED &&
            sr_level(model, 0)->kind != SR_LEVEL_MARKED)
            sr_note_action(model, SR_DO_DEFINE, slot, false); /* throw() has noted its own */
        define(model, step.operands);
    }
    return model->codes[slot];
}

struct sr_model_code *sr_code_need_new(struct sr_model *model, size_t slot) {
    unsigned lives = model->codes[slot]->lives;
    if (model->codes[slot]->exists) {
        sr_note_action(model, SR_DO_KEEP, slot, 0);
        model->codes[slot] = take_from_pool(model, (uint32_t)slot);
        model->codes[slot]->lives = lives;
    }
    return sr_code_need(model, slot);
}

void sr_code_make_hidden(struct sr_model *model, struct sr_model_code *code, const char *name) {
    begin_life(model, code);
    struct sr_true_text text = sr_truth_add_text(&model->timeline->truth, sr_slice_of(name));
    *truth_of(model, code) = (struct sr_true_code){text, text, text, .life = {0, SR_FOREVER}};
    code->units = 3;
    code->first_traceable = 4;
    code->locals = LOCALS; /* the values are on its stack */
    make_linetable(model, code);
    code->name = make_string(model, code, text, NAME_HEADER, NULL);
    make_code_object(model, code, 0, LOCALS, 0);
}

void sr_code_make_library(struct sr_model *model, struct sr_model_code *code, const char *name,
                          const char *file) {
    struct sr_truth *truth = &model->timeline->truth;
    begin_life(model, code);
    struct sr_true_code *known = truth_of(model, code);
    known->qualname = sr_truth_add_text(truth, sr_slice_of(name));
    known->name = sr_truth_add_text(truth, sr_slice_of(strchr(name, '.') + 1));
    known->file = sr_truth_add_text(truth, sr_slice_of(file));
    code->first_line = 1;
    code->statements = STATEMENTS;
    code->units = 1 + STATEMENTS * SR_STATEMENT_UNITS;
    code->locals = LOCALS;
    make_linetable(model, code);
    make_strings(model, code, NULL);
    make_code_object(model, code, LOCALS, STACK_SLOTS,
                     ++model->thread->interpreter->next_code_version);
}

uint64_t sr_code_bytecode(const struct sr_model *model, const struct sr_model_code *code,
                          uint32_t thread_index) {
    if (thread_index == 0)
        return code->block.address + sr_at(model, SR_CODE_BYTECODE);
    return thread_index < code->copies.count ? code->copies.items[thread_index].address : 0;
}

void sr_code_make_copy(struct sr_model *model, struct sr_model_code *code, uint32_t thread_index) {
    size_t slots = (code->tlbc.size - sr_at(model, SR_TLBC_ENTRIES)) / SR_WORD;
    if (thread_index >= slots) {
        struct sr_block old = code->tlbc;
        while (thread_index >= slots)
            slots *= 2;
        make_tlbc_array(model, code, slots);
        sr_put(model, code->block.address, SR_CODE_TLBC, code->tlbc.address);
        sr_model_deallocate(model, &old);
    }
    while (code->copies.count <= thread_index)
        *SR_PUSH(code->copies) = (struct sr_block){0};
    struct sr_block copy =
        sr_model_allocate(model, SR_KIND_TLBC, (size_t)code->units * SR_UNIT_SIZE, code->truth);
    code->copies.items[thread_index] = copy;
    sr_image_start(model, copy.size);
    sr_bytecode_fill_image(model, code, (uint8_t *)model->image.bytes);
    sr_image_put(model, copy.address);
    sr_put(model, code->tlbc.address + (uint64_t)thread_index * SR_WORD, SR_TLBC_ENTRIES,
           copy.address);
}

/* The generation moves before anything is released, and the pointers stay. */
static void free_code(struct sr_model *model, struct sr_model_code *code) {
    struct sr_model_interpreter *interpreter = model->thread->interpreter;
    truth_of(model, code)->life.last = sr_timeline_end(model->timeline);
    sr_put(model, code->block.address, SR_OBJECT_REFCOUNT, 0);
    sr_put(model, interpreter->block.address, SR_INTERPRETER_CODE_GENERATION,
           ++interpreter->code_generation);
    struct sr_block *strings[] = {&code->file, &code->name, &code->qualname};
    for (size_t i = 0; i < SR_COUNT_OF(strings); i++) {
        sr_model_deallocate(model, strings[i]);
        sr_model_deallocate(model, &code->text_data[i]);
    }
    sr_model_deallocate(model, &code->linetable);
    for (size_t i = 0; i < code->copies.count; i++)
        sr_model_deallocate(model, &code->copies.items[i]);
    sr_model_deallocate(model, &code->tlbc);
    sr_model_deallocate(model, &code->block);
    code->exists = false;
}

const char *sr_step_free(struct sr_model *model, const struct sr_step *step) {
    struct sr_model_code *code = model->codes[step->operands[SR_FREE_CODE]];
    if (!code->exists)
        return "there is no such code";
    if (code->users > 0)
        return "a frame or a generator still uses this code";
    sr_note_action(model, SR_DO_FREE, step->operands[SR_FREE_CODE], 0);
    free_code(model, code);
    return NULL;
}

const char *sr_step_code(struct sr_model *model, const struct sr_step *step) {
    if (step->operands[SR_DEFINE_CHARACTER] - 1 < 0x7f)
        return "its character must not be ASCII";
    const char *obstacle =
        model->codes[step->operands[SR_DEFINE_CODE]]->exists ? sr_step_free(model, step) : NULL;
    if (obstacle != NULL)
        return obstacle;
    sr_note_action(model, SR_DO_DEFINE, step->operands[SR_DEFINE_CODE], true);
    define(model, step->operands);
    return NULL;
}

/* Each would take the address of the one before, so nothing is left of them but the counts. */
const char *sr_step_churn(struct sr_model *model, const struct sr_step *step) {
    struct sr_model_interpreter *interpreter = model->thread->interpreter;
    uint64_t times = step->operands[SR_CHURN_TIMES];
    sr_note_action(model, SR_DO_CHURN, times, 0);
    interpreter->next_code_version += (uint32_t)times;
    interpreter->code_generation += times;
    sr_put(model, interpreter->block.address, SR_INTERPRETER_CODE_GENERATION,
           interpreter->code_generation);
    return NULL;
}
