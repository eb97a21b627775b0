/* Neither format escapes its separators, so a frame is taken apart from the right, where the line
 * and the name are, and the rest is the path. */
#include "unwinders/profilers/output_text.h"

#include <string.h>

static enum sr_output_fit misfit(enum sr_output_fit fit, const char *why, struct sr_error *cause) {
    sr_fail(cause, "%s", why);
    return fit;
}

static bool ends_with(struct sr_slice text, const char *suffix) {
    size_t length = strlen(suffix);
    return text.length >= length && memcmp(text.bytes + text.length - length, suffix, length) == 0;
}

static bool is_integer(struct sr_slice text) {
    size_t digits = 0, sign = text.length > 0 && text.bytes[0] == '-';
    for (size_t i = sign; i < text.length; i++)
        digits += text.bytes[i] >= '0' && text.bytes[i] <= '9';
    return digits > 0 && sign + digits == text.length;
}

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
    size_t start = text.length;
    while (start > 0 && text.bytes[start - 1] != ':' && text.bytes[start - 1] != ';')
        start--;
    return start > 0 && text.bytes[start - 1] == ':' &&
           is_integer((struct sr_slice){text.bytes + start, text.length - start});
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

static bool is_austin_thread(struct sr_slice line) {
    struct sr_slice metric, tid, number, name;
    if (!take_tail(&line, " ", &metric))
        return false;
    struct sr_slice process = sr_slice_split(&line, ';'), thread = sr_slice_split(&line, ';');
    if (!take_prefix(&process, "P") || !is_integer(process) || !take_prefix(&thread, "T") ||
        !take_tail(&thread, ":", &tid) || !is_integer(tid) ||
        !is_integer(sr_slice_split(&metric, ',')))
        return false;
    /* The leaf stands for all the frames. No function's name is a number, but a line is. */
    return line.length == 0 || take_prefix(&line, ":INVALID:") ||
           (take_tail(&line, ":", &number) && is_integer(number) && take_tail(&line, ":", &name) &&
            !is_integer(name));
}

enum sr_output_fit sr_output_check_austin(struct sr_slice output, struct sr_error *cause) {
    if (output.length > 0 && !ends_with(output, "\n"))
        return misfit(SR_OUTPUT_FOREIGN, "it ends in the middle of a line", cause);
    bool has_thread = false;
    for (struct sr_slice line; take_line(&output, &line);) {
        if (sr_slice_trim(line).length == 0 || line.bytes[0] == '#')
            continue;
        if (!is_austin_thread(line))
            return misfit(has_thread || line.bytes[0] == 'P' ? SR_OUTPUT_DOUBTFUL
                                                             : SR_OUTPUT_FOREIGN,
                          "a line is not a collapsed stack of Austin 3", cause);
        has_thread = true;
    }
    return has_thread ? SR_OUTPUT_FITS : misfit(SR_OUTPUT_DOUBTFUL, "it holds no thread", cause);
}

/* ---- pystack: a heading for each thread, then its frames, root first ---- */

static const char pystack_heading[] = "Traceback for thread ";
static const char pystack_empty_heading[] = "The frame stack for thread ";
static const char pystack_frame[] = "    (Python) File \"";

static void report_pystack_frame(struct sr_slice file, struct sr_host *host) {
    struct sr_slice rest = sr_slice_of("");
    take_tail(&file, "\", line ", &rest);
    struct sr_slice number = sr_slice_split(&rest, ',');
    take_prefix(&rest, " in ");
    sr_report_frame(host, rest.bytes, rest.length, file.bytes, file.length, parse_line(number));
}

static void report_pystack_frames(struct sr_slice lines, struct sr_host *host) {
    for (struct sr_slice line; take_tail(&lines, "\n", &line);)
        if (take_prefix(&line, pystack_frame))
            report_pystack_frame(line, host);
}

void sr_output_report_pystack(struct sr_slice output, struct sr_host *host) {
    struct sr_slice section = {0}; /* the thread last started, from its heading on */
    for (struct sr_slice line; take_line(&output, &line);) {
        if (take_prefix(&line, pystack_heading) || take_prefix(&line, pystack_empty_heading)) {
            report_pystack_frames(section, host);
            section = line;
            sr_report_thread(host, parse_id(sr_slice_word(&line)));
        } else if (section.bytes != NULL) {
            section.length = (size_t)(line.bytes + line.length - section.bytes);
        }
    }
    report_pystack_frames(section, host);
}

static bool is_pystack_frame(struct sr_slice line) {
    struct sr_slice rest;
    return take_prefix(&line, pystack_frame) && take_tail(&line, "\", line ", &rest) &&
           is_integer(sr_slice_split(&rest, ',')) && take_prefix(&rest, " in ");
}

/* A blank line ends each traceback. Source lines and locals are indented further than frames. */
enum sr_output_fit sr_output_check_pystack(struct sr_slice output, struct sr_error *cause) {
    enum { OUTSIDE, AFTER_HEADING, AFTER_FRAME } place = OUTSIDE;
    bool has_thread = false, malformed = false, is_blank = true;
    bool ends_line = ends_with(output, "\n");
    for (struct sr_slice line; take_line(&output, &line);) {
        is_blank &= line.length == 0;
        bool opens = take_prefix(&line, pystack_heading);
        if (opens || take_prefix(&line, pystack_empty_heading)) {
            malformed |= place != OUTSIDE || !is_integer(sr_slice_word(&line)) ||
                         (opens && !ends_with(line, "(most recent call last):"));
            place = opens ? AFTER_HEADING : OUTSIDE;
            has_thread = true;
        } else if (line.length == 0) {
            malformed |= place == AFTER_HEADING;
            place = OUTSIDE;
        } else if (place != OUTSIDE && !take_prefix(&line, "     ") &&
                   !take_prefix(&line, "    (C) ")) {
            malformed |= !is_pystack_frame(line);
            place = AFTER_FRAME;
        }
    }
    if (is_blank)
        return misfit(SR_OUTPUT_DOUBTFUL, "it holds no thread", cause);
    if (!has_thread)
        return misfit(SR_OUTPUT_FOREIGN, "it holds no traceback", cause);
    if (!ends_line || place != OUTSIDE)
        return misfit(SR_OUTPUT_FOREIGN, "it ends in the middle of a traceback", cause);
    return malformed ? misfit(SR_OUTPUT_DOUBTFUL, "a line is not as pystack 1 prints it", cause)
                     : SR_OUTPUT_FITS;
}
