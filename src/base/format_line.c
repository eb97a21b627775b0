#include "base/format_line.h"

#include <string.h>

/* The format that the line names, or an empty word. *rest keeps what follows it. */
static struct sr_slice take_format(struct sr_lines *lines, struct sr_slice *rest) {
    bool ours = sr_lines_next_content(lines, rest) && sr_slice_is(sr_slice_word(rest), "stackrace");
    return ours ? sr_slice_word(rest) : sr_slice_of("");
}

bool sr_format_line_names(struct sr_slice text, const char *format) {
    struct sr_lines lines = sr_lines_of(text);
    struct sr_slice rest;
    return sr_slice_is(take_format(&lines, &rest), format);
}

unsigned sr_format_line_take(struct sr_lines *lines, const char *format, unsigned newest,
                             const char *source, struct sr_error *error) {
    struct sr_slice rest;
    struct sr_slice found = take_format(lines, &rest);
    const char *article = strchr("aeiou", format[0]) != NULL ? "an" : "a";
    unsigned line = lines->number == 0 ? 1 : lines->number;
    uint64_t version = 0;
    if (found.length == 0 || !sr_slice_number(sr_slice_trim(rest), &version))
        sr_fail_at(error, source, line, "not %s %s file: expected 'stackrace %s %u'", article,
                   format, format, newest);
    else if (!sr_slice_is(found, format))
        sr_fail_at(error, source, line, "not %s %s file: it is in the format '%.*s'", article,
                   format, SR_SLICE_ARGS(found));
    else if (version == 0 || version > newest)
        sr_fail_at(error, source, line, "this release reads %s format %s%u only", format,
                   newest > 1 ? "1 to " : "", newest);
    else
        return (unsigned)version;
    return 0;
}
