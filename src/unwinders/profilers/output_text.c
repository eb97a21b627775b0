/* Austin's collapsed stacks and pystack's tracebacks. Neither escapes its separators, so a frame
 * is taken apart from the right, where the line and the name are, and the rest is the path. */
#include <string.h>

#include "unwinders/profilers/output.h"

static bool take_prefix(struct sr_slice *text, const char *prefix) {
    size_t length = strlen(prefix);
    if (text->length < length || memcmp(text->bytes, prefix, length) != 0)
        return false;
    *text = (struct sr_slice){text->bytes + length, text->length - length};
    return true;
}

/* Moves what follows the last `separator` to *tail, and leaves what precedes it. */
static bool take_tail(struct sr_slice *text, const char *separator, struct sr_slice *tail) {
    size_t length = strlen(separator);
    for (size_t end = text->length; end >= length; end--) {
        if (memcmp(text->bytes + end - length, separator, length) == 0) {
            *tail = (struct sr_slice){text->bytes + end, text->length - end};
            text->length = end - length;
            return true;
        }
    }
    return false;
}

/* A line that is negative or no number is none. */
static int32_t parse_line(struct sr_slice digits) {
    uint64_t line = 0;
    return sr_slice_number(digits, &line) && line <= INT32_MAX ? (int32_t)line : 0;
}

static uint64_t parse_id(struct sr_slice digits) {
    uint64_t id = 0;
    return sr_slice_number(digits, &id) ? id : UINT64_MAX;
}

/* Unlike sr_lines_next, this leaves a CR in a name alone. */
static bool take_line(struct sr_slice *rest, struct sr_slice *line) {
    if (rest->length == 0)
        return false;
    *line = sr_slice_split(rest, '\n');
    return true;
}

/* ---- Austin: "P<pid>;T<interpreter>:<tid>;<file>:<name>:<line>;... <metric>", root first ---- */

static bool ends_with_line_number(struct sr_slice text) {
    size_t end = text.length;
    while (end > 0 && text.bytes[end - 1] >= '0' && text.bytes[end - 1] <= '9')
        end--;
    if (end == text.length)
        return false;
    if (end > 0 && text.bytes[end - 1] == '-')
        end--;
    return end > 0 && text.bytes[end - 1] == ':';
}

/* A semicolon that follows no line number is part of a path. */
static struct sr_slice take_last_austin_frame(struct sr_slice *frames) {
    const char *end = frames->bytes + frames->length;
    struct sr_slice part = {0};
    while (take_tail(frames, ";", &part))
        if (ends_with_line_number(*frames))
            return (struct sr_slice){part.bytes, (size_t)(end - part.bytes)};
    frames->length = 0;
    return (struct sr_slice){frames->bytes, (size_t)(end - frames->bytes)};
}

static void report_austin_thread(struct sr_slice line, struct sr_host *host) {
    struct sr_slice unused = {0};
    take_tail(&line, " ", &unused);
    sr_slice_split(&line, ';');
    struct sr_slice thread = sr_slice_split(&line, ';');
    struct sr_slice tid = {0};
    if (!take_prefix(&thread, "T") || !take_tail(&thread, ":", &tid))
        return;
    sr_report_thread(host, parse_id(tid));
    if (take_prefix(&line, ":INVALID:")) {
        sr_report_declined(host);
        return;
    }
    while (line.length > 0) {
        struct sr_slice file = take_last_austin_frame(&line);
        struct sr_slice number = sr_slice_of("");
        struct sr_slice name = sr_slice_of("");
        take_tail(&file, ":", &number);
        take_tail(&file, ":", &name);
        sr_report_frame(host, name.bytes, name.length, file.bytes, file.length, parse_line(number));
    }
}

void sr_output_report_austin(struct sr_slice output, struct sr_host *host) {
    for (struct sr_slice line; take_line(&output, &line);)
        if (take_prefix(&line, "P"))
            report_austin_thread(line, host);
}

/* ---- pystack: a heading for each thread, then its frames, root first ---- */

static void report_pystack_frame(struct sr_slice file, struct sr_host *host) {
    struct sr_slice rest = sr_slice_of("");
    take_tail(&file, "\", line ", &rest);
    struct sr_slice number = sr_slice_split(&rest, ',');
    take_prefix(&rest, " in ");
    sr_report_frame(host, rest.bytes, rest.length, file.bytes, file.length, parse_line(number));
}

static void report_pystack_frames(struct sr_slice lines, struct sr_host *host) {
    for (struct sr_slice line; take_tail(&lines, "\n", &line);)
        if (take_prefix(&line, "    (Python) File \""))
            report_pystack_frame(line, host);
}

void sr_output_report_pystack(struct sr_slice output, struct sr_host *host) {
    struct sr_slice section = {0}; /* the thread last started, from its heading on */
    for (struct sr_slice line; take_line(&output, &line);) {
        if (take_prefix(&line, "Traceback for thread ") ||
            take_prefix(&line, "The frame stack for thread ")) {
            report_pystack_frames(section, host);
            section = line;
            sr_report_thread(host, parse_id(sr_slice_word(&line)));
        } else if (section.bytes != NULL) {
            section.length = (size_t)(line.bytes + line.length - section.bytes);
        }
    }
    report_pystack_frames(section, host);
}
