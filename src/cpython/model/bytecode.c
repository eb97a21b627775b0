#include "cpython/model/bytecode.h"

#include "base/random.h"

enum { CALL_UNIT = 1, YIELD_UNIT = 6, RESUME_UNIT = 7 };

/* RESUME's argument says what it follows. Up to 3.12, 2 or more is the sign of an await. */
enum { RESUME_AFTER_YIELD = 1, RESUME_AFTER_AWAIT = 3 };

enum form { SHORT = 0, ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };

/* The statements of the plainest code take these lines in turn, so that its table has each family
 * of forms, and deltas that are negative or need a second varint byte. */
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
    if (code->variant != 0)
        return code->lines.items[index - first_statement_unit(code)];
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

/* One entry of a line table. */
struct location {
    enum form form;
    int32_t delta, units;
    uint32_t column, end_column, more_lines;
};

struct entry {
    uint8_t bytes[32];
    size_t length;
};

static void add_varint(struct entry *entry, uint32_t value) {
    for (; value >= 64; value >>= 6)
        entry->bytes[entry->length++] = (uint8_t)(0x40 | (value & 63));
    entry->bytes[entry->length++] = (uint8_t)value;
}

static void append_entry(struct sr_text *table, struct location at) {
    unsigned code = at.form + (at.form == ONE_LINE ? (unsigned)at.delta
                               : at.form == SHORT  ? at.column >> 3
                                                   : 0);
    struct entry entry = {{(uint8_t)(0x80 | code << 3 | (unsigned)(at.units - 1))}, 1};
    if (at.form == NO_COLUMNS || at.form == LONG)
        add_varint(&entry, at.delta < 0 ? (uint32_t)-at.delta << 1 | 1 : (uint32_t)at.delta << 1);
    if (at.form == SHORT) {
        entry.bytes[entry.length++] = (uint8_t)((at.column & 7) << 4 | (at.end_column - at.column));
    } else if (at.form == ONE_LINE) {
        entry.bytes[entry.length++] = (uint8_t)at.column;
        entry.bytes[entry.length++] = (uint8_t)at.end_column;
    } else if (at.form == LONG) {
        add_varint(&entry, at.more_lines);
        add_varint(&entry, at.column + 1);
        add_varint(&entry, at.end_column + 1);
    }
    sr_text_append(table, entry.bytes, entry.length);
}

static void encode_pattern(const struct sr_model_code *code, struct sr_text *table) {
    enum { COLUMN = 4, SHORT_END = 13, END = 70 };
    int32_t line = code->first_line;
    for (uint32_t statement = 0; statement < code->statements; statement++) {
        enum form form = pattern[statement % SR_COUNT_OF(pattern)].form;
        int32_t next_line = form == NO_LINE ? line : statement_line(code, statement);
        append_entry(table, (struct location){form, next_line - line, SR_STATEMENT_UNITS, COLUMN,
                                              form == SHORT ? SHORT_END : END, 0});
        line = next_line;
    }
}

/* Below 2^bits, with each order of size as likely as another. */
static uint32_t pick_size(struct sr_random *random, unsigned bits) {
    return (uint32_t)sr_random_below(random, UINT64_C(1) << (1 + sr_random_below(random, bits)));
}

static int32_t pick_delta(struct sr_random *random, int32_t line) {
    enum { HIGH_LINE = 1 << 21 };
    int32_t far = (int32_t)pick_size(random, 17);
    if (!sr_one_in(random, 3))
        return (int32_t)sr_random_below(random, 3);
    return far < line && (line > HIGH_LINE || sr_one_in(random, 2)) ? -far : far;
}

/* Picks columns, and gives them the form that the compiler would. */
static struct location pick_location(struct sr_random *random, int32_t delta, int32_t units) {
    struct location at = {LONG, delta, .units = units};
    at.column =
        sr_one_in(random, 8) ? pick_size(random, 14) : (uint32_t)sr_random_below(random, 80);
    at.end_column = at.column + pick_size(random, 7);
    at.more_lines = sr_one_in(random, 6) ? pick_size(random, 10) : 0;
    if (sr_one_in(random, 10))
        at.form = NO_COLUMNS;
    else if (at.more_lines == 0 && delta == 0 && at.column < 80 && at.end_column - at.column < 16)
        at.form = SHORT;
    else if (at.more_lines == 0 && delta >= 0 && delta < 3 && at.end_column < 128)
        at.form = ONE_LINE;
    return at;
}

/* An instruction and its caches share a line, and so do a yield and its RESUME. */
static bool may_change_line(uint32_t unit) {
    unit %= SR_STATEMENT_UNITS;
    return unit == 0 || unit == CALL_UNIT || unit == YIELD_UNIT;
}

static void encode_variant(struct sr_model_code *code, struct sr_text *table) {
    enum { MOST_UNITS = 8 };
    struct sr_random random = {(uint64_t)code->variant << 32 | code->lives};
    uint32_t total = code->statements * SR_STATEMENT_UNITS;
    int32_t line = code->first_line;
    bool has_line = true;
    SR_RESERVE(code->lines, total);
    for (uint32_t unit = 0; unit < total;) {
        uint64_t most = sr_one_in(&random, 2) ? 1 : MOST_UNITS;
        uint32_t units = 1 + (uint32_t)sr_random_below(&random, SR_MIN(most, total - unit));
        if (may_change_line(unit))
            has_line = !sr_one_in(&random, 12);
        int32_t delta = has_line && may_change_line(unit) ? pick_delta(&random, line) : 0;
        struct location at = pick_location(&random, delta, (int32_t)units);
        at.form = has_line ? at.form : NO_LINE;
        append_entry(table, at);
        line += delta;
        for (; units > 0; units--)
            code->lines.items[unit++] = has_line ? line : 0;
    }
}

void sr_bytecode_encode_lines(struct sr_model_code *code, struct sr_text *table) {
    append_entry(table, (struct location){NO_COLUMNS, .units = first_statement_unit(code)});
    if (code->variant == 0)
        encode_pattern(code, table);
    else
        encode_variant(code, table);
}
