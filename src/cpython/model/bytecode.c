#include "cpython/model/bytecode.h"

enum { CALL_UNIT = 1, YIELD_UNIT = 6, RESUME_UNIT = 7 };

/* RESUME's argument says what it follows. Up to 3.12, 2 or more is the sign of an await. */
enum { RESUME_AFTER_YIELD = 1, RESUME_AFTER_AWAIT = 3 };

enum form { SHORT = 0, ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };

/* Statements take these lines in turn, so that a table has every form, and deltas that are
 * negative or need a second varint byte. */
static const struct {
    enum form form;
    int32_t line;
} pattern[] = {{ONE_LINE, 1},    {LONG, 2}, {ONE_LINE, 4}, {SHORT, 4},
               {NO_COLUMNS, 74}, {LONG, 5}, {NO_LINE, 0}};
enum { PATTERN_LINES = 5 };

static int32_t first_statement_unit(const struct sr_model_code *code) {
    return code->first_traceable + 1;
}

static int32_t statement_line(const struct sr_model_code *code, uint32_t statement) {
    uint32_t turn = statement / SR_COUNT_OF(pattern);
    uint32_t place = statement % SR_COUNT_OF(pattern);
    if (pattern[place].form == NO_LINE)
        return 0;
    /* Code that takes a name over has other lines, so a stale table shows. */
    int32_t shift = code->lives % 2 == 0;
    return code->first_line + shift + (int32_t)turn * PATTERN_LINES + pattern[place].line;
}

int32_t sr_bytecode_index(const struct sr_model *model, const struct sr_model_code *code,
                          uint32_t statement, enum sr_position position) {
    int32_t units[] = {
        [SR_AT_START] = 0,
        [SR_AT_C_CALL] = CALL_UNIT,
        [SR_AT_INLINED_CALL] = CALL_UNIT + model->traits->caches_after_call,
        [SR_AT_YIELD] = model->traits->instruction_is_last_done ? YIELD_UNIT : RESUME_UNIT,
    };
    return first_statement_unit(code) + (int32_t)statement * SR_STATEMENT_UNITS + units[position];
}

int32_t sr_bytecode_line(const struct sr_model_code *code, int32_t index) {
    if (index < first_statement_unit(code))
        return code->first_line;
    return statement_line(code,
                          (uint32_t)(index - first_statement_unit(code)) / SR_STATEMENT_UNITS);
}

static void set_unit(const struct sr_model *model, uint8_t *units, size_t index,
                     enum sr_field opcode, uint8_t argument) {
    units[index * SR_UNIT_SIZE] = (uint8_t)sr_at(model, opcode);
    units[index * SR_UNIT_SIZE + 1] = argument;
}

void sr_bytecode_fill_image(const struct sr_model *model, const struct sr_model_code *code,
                            uint8_t *units) {
    size_t start = (size_t)first_statement_unit(code);
    for (size_t i = 0; i < SR_MIN(start, code->units); i++)
        set_unit(model, units, i, i + 1 == start ? SR_OPCODE_RESUME : SR_OPCODE_NOP, 0);
    for (size_t i = start; i < code->units; i += SR_STATEMENT_UNITS) {
        set_unit(model, units, i, SR_OPCODE_NOP, 0);
        set_unit(model, units, i + CALL_UNIT, SR_OPCODE_CALL, 0);
        set_unit(model, units, i + YIELD_UNIT,
                 code->generator ? SR_OPCODE_YIELD_VALUE : SR_OPCODE_NOP, 0);
        set_unit(model, units, i + RESUME_UNIT, code->generator ? SR_OPCODE_RESUME : SR_OPCODE_NOP,
                 code->awaits ? RESUME_AFTER_AWAIT : RESUME_AFTER_YIELD);
    }
}

struct entry {
    uint8_t bytes[16];
    size_t length;
};

static void add_varint(struct entry *entry, uint32_t value) {
    for (; value >= 64; value >>= 6)
        entry->bytes[entry->length++] = (uint8_t)(0x40 | (value & 63));
    entry->bytes[entry->length++] = (uint8_t)value;
}

static void append_entry(struct sr_text *table, enum form form, int32_t delta, int32_t units) {
    enum { COLUMN = 4, END_COLUMN = 70 };
    unsigned code = form == ONE_LINE ? ONE_LINE + (unsigned)delta : form;
    struct entry entry = {{(uint8_t)(0x80 | code << 3 | (unsigned)(units - 1))}, 1};
    if (form == NO_COLUMNS || form == LONG)
        add_varint(&entry, delta < 0 ? (uint32_t)-delta << 1 | 1 : (uint32_t)delta << 1);
    if (form == SHORT) {
        entry.bytes[entry.length++] = COLUMN << 4 | 9;
    } else if (form == ONE_LINE) {
        entry.bytes[entry.length++] = COLUMN;
        entry.bytes[entry.length++] = END_COLUMN;
    } else if (form == LONG) {
        add_varint(&entry, 0);
        add_varint(&entry, COLUMN + 1);
        add_varint(&entry, END_COLUMN + 1);
    }
    sr_text_append(table, entry.bytes, entry.length);
}

void sr_bytecode_encode_lines(const struct sr_model_code *code, struct sr_text *table) {
    int32_t line = code->first_line;
    append_entry(table, NO_COLUMNS, 0, first_statement_unit(code));
    for (uint32_t statement = 0; statement < code->statements; statement++) {
        enum form form = pattern[statement % SR_COUNT_OF(pattern)].form;
        int32_t next_line = form == NO_LINE ? line : statement_line(code, statement);
        append_entry(table, form, next_line - line, SR_STATEMENT_UNITS);
        line = next_line;
    }
}
