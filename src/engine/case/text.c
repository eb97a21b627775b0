#include "engine/case/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/format_line.h"
#include "layout/catalog.h"

enum {
    FORMAT_VERSION = 1,
    LISTED_WORDS = 40,     /* more than this would not fit a one-line error */
    SMALL_MAGNITUDE = 4096 /* below it, a bit pattern reads better as a signed number */
};

struct parser {
    const char *source;
    struct sr_lines lines;
    struct sr_error *error;
};

static void list_word(struct sr_text *list, const char *word) {
    sr_text_printf(list, "%s%s", list->length > 0 ? ", " : "", word);
}

/* Releases `allowed`. */
static bool fail_unknown(struct parser *parser, const char *what, struct sr_slice found,
                         struct sr_text *allowed) {
    sr_fail_at(parser->error, parser->source, parser->lines.number,
               "unknown %s '%.*s': expected %s", what, SR_SLICE_ARGS(found),
               allowed->length > 0 ? sr_text_string(allowed) : "none");
    sr_text_release(allowed);
    return false;
}

/* "3.9" is a build that we lack, not a file. */
static bool looks_like_build(struct sr_slice name) {
    for (size_t i = 0; i < name.length; i++)
        if (name.bytes[i] == '\0' || strchr("0123456789.tT", name.bytes[i]) == NULL)
            return false;
    return true;
}

static bool parse_build(struct parser *parser, struct sr_slice name, struct sr_case *test_case) {
    test_case->layout = sr_layout_named(name);
    if (test_case->layout != NULL)
        return true;
    struct sr_text allowed = {0};
    for (size_t i = 0; i < sr_layout_builtin_count(); i++)
        list_word(&allowed, sr_layout_builtin_name(sr_layout_builtin(i)).text);
    return fail_unknown(parser, "Python build", name, &allowed);
}

/* A path in double quotes may hold \xNN, which is how any byte can be written. */
static void unquote_path(struct sr_slice written, struct sr_text *path) {
    if (written.length < 2 || written.bytes[0] != '"' || written.bytes[written.length - 1] != '"') {
        sr_text_append(path, written.bytes, written.length);
        return;
    }
    for (size_t i = 1; i + 1 < written.length; i++) {
        uint64_t byte = (uint8_t)written.bytes[i];
        if (byte == '\\' && i + 4 < written.length && written.bytes[i + 1] == 'x') {
            const char number[] = {'0', 'x', written.bytes[i + 2], written.bytes[i + 3]};
            if (sr_slice_number((struct sr_slice){number, sizeof number}, &byte))
                i += 3;
        }
        sr_text_append(path, &(uint8_t){(uint8_t)byte}, 1);
    }
}

static bool parse_checksum(struct parser *parser, struct sr_case_origin *origin) {
    struct sr_lines after = parser->lines;
    struct sr_slice line;
    if (!sr_lines_next_content(&after, &line) || !sr_slice_is(sr_slice_word(&line), "checksum"))
        return true;
    parser->lines = after;
    return sr_slice_number(sr_slice_trim(line), &origin->checksum) ||
           sr_fail_at(parser->error, parser->source, after.number,
                      "a checksum is a number, not '%.*s'", SR_SLICE_ARGS(sr_slice_trim(line)));
}

static bool parse_other_builds(struct parser *parser, struct sr_case_origin *origin) {
    struct sr_lines after = parser->lines;
    struct sr_slice line;
    if (!sr_lines_next_content(&after, &line) || !sr_slice_is(sr_slice_word(&line), "builds"))
        return true;
    parser->lines = after;
    if (origin != NULL)
        origin->all_builds = true;
    return sr_slice_is(sr_slice_trim(line), "all") ||
           sr_fail_at(parser->error, parser->source, after.number, "expected 'builds all'");
}

static bool parse_origin(struct parser *parser, struct sr_case *test_case,
                         struct sr_case_origin *origin) {
    struct sr_slice line = {"", 0};
    bool present = sr_lines_next_content(&parser->lines, &line);
    struct sr_slice keyword = sr_slice_word(&line);
    test_case->real = sr_slice_is(keyword, "real");
    if (test_case->real)
        keyword = sr_slice_word(&line);
    struct sr_slice name = sr_slice_trim(line);
    bool recording = !test_case->real && sr_slice_is(keyword, "recording");
    if (!present || name.length == 0 || (!recording && !sr_slice_is(keyword, "python")))
        return sr_fail_at(parser->error, parser->source, parser->lines.number,
                          "expected 'python BUILD', 'python LAYOUT-FILE' or 'recording FILE'");
    if (origin == NULL && recording)
        return sr_fail_at(parser->error, parser->source, parser->lines.number,
                          "a recording cannot be used here");
    if (origin == NULL || (!recording && looks_like_build(name)))
        return parse_build(parser, name, test_case) && parse_other_builds(parser, origin);
    origin->kind = recording ? SR_ORIGIN_RECORDING : SR_ORIGIN_LAYOUT_FILE;
    origin->line = parser->lines.number;
    unquote_path(name, &origin->path);
    if (strlen(sr_text_string(&origin->path)) != origin->path.length)
        return sr_fail_at(parser->error, parser->source, parser->lines.number,
                          "a path cannot hold a zero byte");
    return parse_checksum(parser, origin);
}

static bool starts_like(const char *word, struct sr_slice found) {
    struct sr_slice group = sr_slice_split(&found, '.');
    return strlen(word) > group.length && word[group.length] == '.' &&
           (group.length == 0 || strncasecmp(word, group.bytes, group.length) == 0);
}

/* Of a long list, such as the fields, names only those that start as `found` does. */
static void list_words(const struct sr_operand_info *info, struct sr_slice found,
                       struct sr_text *list) {
    bool few = info->max - info->min < LISTED_WORDS;
    for (uint64_t value = info->min; value <= info->max; value++)
        if (few || starts_like(info->word(value), found))
            list_word(list, info->word(value));
    if (list->length == 0)
        sr_text_printf(list, "a name such as %s", info->word(info->min));
}

static bool parse_value(struct parser *parser, const struct sr_operand_info *info,
                        struct sr_slice word, uint64_t *value) {
    if (info->word == NULL) {
        if (sr_slice_number(word, value) && *value >= info->min && *value <= info->max)
            return true;
        return sr_fail_at(parser->error, parser->source, parser->lines.number,
                          "%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%.*s'",
                          info->key, info->min, info->max, SR_SLICE_ARGS(word));
    }
    for (*value = info->min; *value <= info->max; ++*value)
        if (sr_slice_is(word, info->word(*value)))
            return true;
    struct sr_text allowed = {0};
    list_words(info, word, &allowed);
    return fail_unknown(parser, info->key, word, &allowed);
}

static bool parse_op(struct parser *parser, struct sr_slice name, struct sr_step *step) {
    for (enum sr_op op = 0; op < SR_OP_COUNT; op++) {
        if (sr_slice_is(name, sr_ops[op].name)) {
            *step = sr_step_of(op);
            step->line = parser->lines.number;
            return true;
        }
    }
    struct sr_text allowed = {0};
    for (enum sr_op op = 0; op < SR_OP_COUNT; op++)
        list_word(&allowed, sr_ops[op].name);
    return fail_unknown(parser, "step", name, &allowed);
}

static bool find_operand(struct parser *parser, const struct sr_op_info *op, struct sr_slice key,
                         size_t *index) {
    for (*index = op->names_subject; op->operands[*index].key != NULL; ++*index)
        if (sr_slice_is(key, op->operands[*index].key))
            return true;
    struct sr_text allowed = {0};
    for (size_t i = op->names_subject; op->operands[i].key != NULL; i++)
        sr_text_printf(&allowed, "%s%s=", allowed.length > 0 ? ", " : "", op->operands[i].key);
    return fail_unknown(parser, "operand", key, &allowed);
}

/* KEY=VALUE pairs, with any blanks around the sign. */
static bool parse_operands(struct parser *parser, struct sr_slice line, struct sr_step *step) {
    const struct sr_op_info *op = &sr_ops[step->op];
    bool given[SR_MAX_OPERANDS] = {false};
    while (sr_slice_trim(line).length > 0) {
        size_t index;
        if (!find_operand(parser, op, sr_slice_trim(sr_slice_split(&line, '=')), &index))
            return false;
        if (given[index])
            return sr_fail_at(parser->error, parser->source, parser->lines.number,
                              "%s is given twice", op->operands[index].key);
        given[index] = true;
        if (!parse_value(parser, &op->operands[index], sr_slice_word(&line),
                         &step->operands[index]))
            return false;
    }
    return true;
}

static bool parse_step(struct parser *parser, struct sr_slice line, struct sr_step *step) {
    if (!parse_op(parser, sr_slice_word(&line), step))
        return false;
    const struct sr_op_info *op = &sr_ops[step->op];
    if (op->names_subject) {
        struct sr_slice subject = sr_slice_word(&line);
        if (subject.length == 0 || memchr(subject.bytes, '=', subject.length) != NULL)
            return sr_fail_at(parser->error, parser->source, parser->lines.number,
                              "'%s' must be followed by its %s", op->name, op->operands[0].key);
        if (!parse_value(parser, &op->operands[0], subject, &step->operands[0]))
            return false;
    }
    return parse_operands(parser, line, step);
}

bool sr_case_parse(struct sr_slice text, const char *source, struct sr_case *test_case,
                   struct sr_case_origin *origin, struct sr_error *error) {
    struct parser parser = {source, sr_lines_of(text), error};
    test_case->layout = NULL;
    test_case->steps.count = 0;
    if (origin != NULL)
        sr_case_origin_release(origin);
    if (sr_format_line_take(&parser.lines, "case", FORMAT_VERSION, source, error) == 0 ||
        !parse_origin(&parser, test_case, origin))
        return false;
    bool recorded = origin != NULL && origin->kind == SR_ORIGIN_RECORDING;
    for (struct sr_slice line; sr_lines_next_content(&parser.lines, &line);) {
        struct sr_step step = {0};
        if (test_case->steps.count == SR_MAX_STEPS)
            return sr_fail_at(error, source, parser.lines.number, "a case has at most %d steps",
                              SR_MAX_STEPS);
        if (!parse_step(&parser, line, &step))
            return false;
        if (recorded && sr_ops[step.op].role != SR_ROLE_SCHEDULE)
            return sr_fail_at(error, source, parser.lines.number,
                              "a case on a recording has only schedule steps, not '%s'",
                              sr_ops[step.op].name);
        *SR_PUSH(test_case->steps) = step;
    }
    return true;
}

void sr_case_origin_release(struct sr_case_origin *origin) {
    sr_text_release(&origin->path);
    *origin = (struct sr_case_origin){0};
}

void sr_case_origin_resolve(const struct sr_case_origin *origin, const char *case_path,
                            struct sr_text *path) {
    const char *written = sr_text_string(&origin->path);
    const char *last_slash = strrchr(case_path, '/');
    sr_text_clear(path);
    if (written[0] != '/' && last_slash != NULL)
        sr_text_append(path, case_path, (size_t)(last_slash + 1 - case_path));
    sr_text_append(path, written, origin->path.length);
}

static void write_value(struct sr_text *text, const struct sr_operand_info *info, uint64_t value) {
    if (info->word != NULL)
        sr_text_printf(text, "%s", info->word(value));
    else if (info->scale != SR_SCALE_BITS || value <= SMALL_MAGNITUDE)
        sr_text_printf(text, "%" PRIu64, value);
    else if (0 - value <= SMALL_MAGNITUDE)
        sr_text_printf(text, "-%" PRIu64, 0 - value);
    else
        sr_text_printf(text, "0x%" PRIx64, value);
}

void sr_step_write(struct sr_text *text, const struct sr_step *step) {
    const struct sr_op_info *op = &sr_ops[step->op];
    sr_text_printf(text, "%s", op->name);
    for (size_t i = 0; op->operands[i].key != NULL; i++) {
        if (i == 0 && op->names_subject)
            sr_text_printf(text, " ");
        else if (step->operands[i] != op->operands[i].min)
            sr_text_printf(text, " %s=", op->operands[i].key);
        else
            continue;
        write_value(text, &op->operands[i], step->operands[i]);
    }
}

static bool needs_escape(uint8_t byte) {
    return byte < ' ' || byte == 0x7f || byte == '#' || byte == '"';
}

static void write_path(struct sr_text *text, struct sr_slice path) {
    bool plain = !looks_like_build(path) && sr_slice_trim(path).length == path.length;
    for (size_t i = 0; i < path.length; i++)
        plain = plain && !needs_escape((uint8_t)path.bytes[i]);
    if (plain) {
        sr_text_append(text, path.bytes, path.length);
        return;
    }
    sr_text_printf(text, "\"");
    for (size_t i = 0; i < path.length; i++) {
        uint8_t byte = (uint8_t)path.bytes[i];
        if (needs_escape(byte) || byte == '\\')
            sr_text_printf(text, "\\x%02x", byte);
        else
            sr_text_append(text, &byte, 1);
    }
    sr_text_printf(text, "\"");
}

static void write_comment(struct sr_text *text, const char *comment) {
    struct sr_lines lines = sr_lines_of(sr_slice_of(comment));
    for (struct sr_slice line; sr_lines_next(&lines, &line);) {
        sr_text_printf(text, "%s", line.length > 0 ? "# " : "#");
        sr_text_append_printable(text, line);
        sr_text_printf(text, "\n");
    }
}

void sr_case_write(struct sr_text *text, const struct sr_case *test_case,
                   const struct sr_case_origin *origin, const char *comment) {
    sr_text_printf(text, "stackrace case %d\n", FORMAT_VERSION);
    if (comment != NULL)
        write_comment(text, comment);
    if (test_case->real)
        sr_text_printf(text, "real ");
    if (origin == NULL || origin->kind == SR_ORIGIN_BUILTIN) {
        sr_text_printf(text, "python %s", sr_layout_release(test_case->layout).text);
    } else {
        sr_text_printf(text, "%s ", origin->kind == SR_ORIGIN_RECORDING ? "recording" : "python");
        write_path(text, sr_text_slice(&origin->path));
        if (origin->checksum != 0)
            sr_text_printf(text, "\nchecksum 0x%016" PRIx64, origin->checksum);
    }
    sr_text_printf(text, "\n");
    for (size_t i = 0; i < test_case->steps.count; i++) {
        sr_step_write(text, &test_case->steps.items[i]);
        sr_text_printf(text, "\n");
    }
}
