#include "layout/catalog.h"

#include <pthread.h>

#include "base/format_line.h"
#include <stdlib.h>

#include "layout/placement.h"

static const char *const builtin_texts[] = {
#include "builtin_layouts.inc"
};

enum { BUILTIN_COUNT = sizeof builtin_texts / sizeof builtin_texts[0] };

/* Written once and constant afterwards. */
static struct sr_layout builtins[BUILTIN_COUNT];
static const struct sr_layout *mains[BUILTIN_COUNT];
static size_t main_count;
static pthread_once_t builtins_parsed = PTHREAD_ONCE_INIT;

struct parser {
    const char *source;
    struct sr_lines lines;
    struct sr_layout *layout;
    unsigned line_of[SR_FIELD_COUNT];
    struct sr_error *error;
};

static bool take_number(struct parser *parser, struct sr_slice *line, int32_t *value) {
    struct sr_slice word = sr_slice_word(line);
    uint64_t number;
    if (!sr_slice_number(word, &number) || number > INT32_MAX)
        return sr_fail_at(parser->error, parser->source, parser->lines.number,
                          "expected a number from 0 to 2^31, found '%.*s'", SR_SLICE_ARGS(word));
    *value = (int32_t)number;
    return true;
}

/* NAME VALUE [debug SLOT] */
static bool parse_field(struct parser *parser, struct sr_slice name, struct sr_slice *line) {
    enum sr_field field = SR_NO_FIELD + 1;
    while (field < SR_FIELD_COUNT && !sr_slice_is(name, sr_fields[field].name))
        field++;
    if (field == SR_FIELD_COUNT || parser->line_of[field] != 0)
        return sr_fail_at(parser->error, parser->source, parser->lines.number, "%s field '%.*s'",
                          field == SR_FIELD_COUNT ? "unknown" : "repeated", SR_SLICE_ARGS(name));
    parser->line_of[field] = parser->lines.number;
    if (!take_number(parser, line, &parser->layout->at[field]))
        return false;
    struct sr_slice after_keyword = *line;
    if (!sr_slice_is(sr_slice_word(&after_keyword), "debug"))
        return true;
    *line = after_keyword;
    return take_number(parser, line, &parser->layout->debug_slot[field]);
}

static bool parse_line(struct parser *parser, struct sr_slice line) {
    struct sr_slice name = sr_slice_word(&line);
    int32_t value = 0;
    if (sr_slice_is(name, "version")) {
        if (!take_number(parser, &line, &value))
            return false;
        parser->layout->version = (uint32_t)value;
    } else if (sr_slice_is(name, "free_threaded")) {
        if (!take_number(parser, &line, &value))
            return false;
        parser->layout->free_threaded = value != 0;
    } else if (!parse_field(parser, name, &line)) {
        return false;
    }
    line = sr_slice_trim(line);
    return line.length == 0 || sr_fail_at(parser->error, parser->source, parser->lines.number,
                                          "unexpected '%.*s'", SR_SLICE_ARGS(line));
}

static bool check_fields(const struct parser *parser) {
    const struct sr_layout *layout = parser->layout;
    if (sr_version_is_too_old(layout->version))
        return sr_fail_at(parser->error, parser->source, parser->lines.number,
                          "needs a 'version' line for Python 3.11 or later");
    enum sr_field bad = sr_layout_check(layout);
    if (bad != SR_NO_FIELD && !sr_layout_has(layout, bad))
        return sr_fail_at(parser->error, parser->source, parser->lines.number,
                          "field '%s' is missing", sr_fields[bad].name);
    if (bad != SR_NO_FIELD)
        return sr_fail_at(parser->error, parser->source, parser->line_of[bad],
                          "field '%s' does not fit Python %s", sr_fields[bad].name,
                          sr_layout_series(layout).text);
    for (enum sr_field field = SR_NO_FIELD + 1; field < SR_FIELD_COUNT; field++) {
        const char *fault = sr_placement_fault(layout, field);
        if (fault != NULL)
            return sr_fail_at(parser->error, parser->source, parser->line_of[field],
                              "field '%s' %s: the file is cut short or damaged",
                              sr_fields[field].name, fault);
    }
    return true;
}

static bool read_lines(struct parser *parser) {
    *parser->layout = (struct sr_layout){0};
    for (size_t field = 0; field < SR_FIELD_COUNT; field++)
        parser->layout->at[field] = parser->layout->debug_slot[field] = SR_ABSENT;
    if (sr_format_line_take(&parser->lines, "layout", 1, parser->source, parser->error) == 0)
        return false;
    for (struct sr_slice line; sr_lines_next_content(&parser->lines, &line);)
        if (!parse_line(parser, line))
            return false;
    return true;
}

bool sr_layout_parse_any_series(struct sr_slice text, const char *source, struct sr_layout *layout,
                                struct sr_error *error) {
    struct parser parser = {source, sr_lines_of(text), layout, {0}, error};
    return read_lines(&parser) && check_fields(&parser);
}

bool sr_layout_require_traits(const struct sr_layout *layout, const char *source,
                              struct sr_error *error) {
    return sr_traits_are_known(layout->version, layout->free_threaded) ||
           sr_lack(error,
                   "%s: this release does not know how Python %s behaves: use a newer "
                   "stackrace, or add its layout to layouts/ and its row to src/layout/traits.c, "
                   "as docs/internals/architecture.md shows",
                   source, sr_layout_series(layout).text);
}

bool sr_layout_parse(struct sr_slice text, const char *source, struct sr_layout *layout,
                     struct sr_error *error) {
    bool parsed = sr_layout_parse_any_series(text, source, layout, error);
    /* A new series explains whatever else seems wrong with the file. */
    return (sr_version_is_too_old(layout->version) ||
            sr_layout_require_traits(layout, source, error)) &&
           parsed;
}

static bool is_newest_of_series(const struct sr_layout *layout) {
    for (size_t i = 0; i < BUILTIN_COUNT; i++)
        if (sr_layout_same_series(&builtins[i], layout) && builtins[i].version > layout->version)
            return false;
    return true;
}

static void parse_builtins(void) {
    struct sr_error error;
    for (size_t i = 0; i < BUILTIN_COUNT; i++)
        if (!read_lines(&(struct parser){
                "built-in", sr_lines_of(sr_slice_of(builtin_texts[i])), &builtins[i], {0}, &error}))
            abort(); /* a broken build: layout_test checks the same files and names the cause */
    for (size_t i = 0; i < BUILTIN_COUNT; i++)
        if (is_newest_of_series(&builtins[i]))
            mains[main_count++] = &builtins[i];
}

size_t sr_layout_builtin_count(void) {
    return BUILTIN_COUNT;
}

const struct sr_layout *sr_layout_builtin(size_t index) {
    pthread_once(&builtins_parsed, parse_builtins);
    return &builtins[index];
}

size_t sr_layout_main_count(void) {
    pthread_once(&builtins_parsed, parse_builtins);
    return main_count;
}

const struct sr_layout *sr_layout_main(size_t index) {
    pthread_once(&builtins_parsed, parse_builtins);
    return mains[index];
}

struct sr_build_name sr_layout_builtin_name(const struct sr_layout *builtin) {
    return is_newest_of_series(builtin) ? sr_layout_series(builtin) : sr_layout_release(builtin);
}

const struct sr_layout *sr_layout_named(struct sr_slice name) {
    for (size_t i = 0; i < BUILTIN_COUNT; i++) {
        const struct sr_layout *layout = sr_layout_builtin(i);
        if (sr_slice_is(name, sr_layout_builtin_name(layout).text) ||
            sr_slice_is(name, sr_layout_release(layout).text))
            return layout;
    }
    return NULL;
}

const struct sr_layout *sr_layout_nearest(uint32_t version, bool free_threaded) {
    const struct sr_layout *nearest = NULL;
    const struct sr_layout wanted = {.version = version, .free_threaded = free_threaded};
    for (size_t i = 0; i < BUILTIN_COUNT; i++) {
        const struct sr_layout *layout = sr_layout_builtin(i);
        if (!sr_layout_same_series(layout, &wanted))
            continue;
        /* Each is of the last release that has it, and the newest stands for all later ones. */
        bool fits = layout->version >= version || is_newest_of_series(layout);
        if (fits && (nearest == NULL || layout->version < nearest->version))
            nearest = layout;
    }
    return nearest;
}
