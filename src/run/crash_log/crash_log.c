#include "run/crash_log/crash_log.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "run/crash_log/frame_line.h"
#include "run/crash_log/other_forms.h"

enum {
    MAX_LINE = 8192, /* C++ names are long. The rest of a line is not looked at. */
    LONE_LINES = 3,  /* a log of so few may be no more than a file and a line */
};

/* A log holds many stacks. These say that one is the crash's, and a higher outweighs all lower. */
enum clue {
    HAS_ADDRESSES = 1 << 0,
    FOLLOWS_HEADLINE = 1 << 1,
    TOOK_A_SIGNAL = 1 << 2,
    IN_NAMED_THREAD = 1 << 3,
};

struct stack {
    struct sr_crash_frame frames[SR_LOG_DEPTH];
    size_t depth;
    unsigned long next_number;
    unsigned clues;
};

struct parser {
    struct sr_crash *crash;
    struct stack best, current;
    struct stack bare;     /* the lines, as long as each is only a frame with no number */
    struct stack asserted; /* the one frame that a failed assertion names */
    bool only_bare_lines;  /* so far */
    bool in_causes;        /* of a Rust error, which are numbered as frames are */
    bool seen_headline, by_sanitizer;
    unsigned pending_clues;                 /* for the next stack */
    unsigned long crashed_thread;           /* gdb's number for it, or 0 */
    struct sr_crash_frame panic, mentioned; /* the first places of each */
    size_t lines;                           /* that are not blank */
    struct sr_rewriter rewriter;
    char line[MAX_LINE];
};

/* Returns the index of the last byte of the escape sequence whose '[' is at `at`. */
static size_t skip_escape(struct sr_slice raw, size_t at) {
    for (at++; at < raw.length && !isalpha((unsigned char)raw.bytes[at]);)
        at++;
    return at;
}

/* The length of an escape character before a '[', as it is or as a log viewer spells it. */
static size_t measure_escape(struct sr_slice raw, size_t at) {
    static const char *const spellings[] = {"\x1b[", "^[[", "\\x1b[", "\\033[", "\\u001b[", "␛["};
    for (size_t i = 0; i < SR_COUNT_OF(spellings); i++) {
        size_t length = raw.bytes[at] == spellings[i][0] ? strlen(spellings[i]) : SIZE_MAX;
        if (length <= raw.length - at && memcmp(raw.bytes + at, spellings[i], length) == 0)
            return length - 1;
    }
    return 0;
}

/* Drops colours, and turns tabs, no-break spaces and control characters into spaces. */
static void clean_line(struct sr_slice raw, char line[MAX_LINE]) {
    size_t length = 0;
    for (size_t i = 0; i < raw.length && length + 1 < MAX_LINE; i++) {
        size_t escape = measure_escape(raw, i);
        bool no_break = raw.bytes[i] == '\xc2' && i + 1 < raw.length && raw.bytes[i + 1] == '\xa0';
        if (escape > 0)
            i = skip_escape(raw, i + escape);
        else if (no_break || iscntrl((unsigned char)raw.bytes[i]))
            line[length++] = ' ';
        else
            line[length++] = raw.bytes[i];
        i += no_break;
    }
    while (length > 0 && line[length - 1] == ' ')
        length--;
    line[length] = '\0';
}

static const char *find_after(const char *line, const char *marker) {
    const char *found = strstr(line, marker);
    return found == NULL ? NULL : found + strlen(marker);
}

/* Keeps the words before the first that differs from run to run. */
static void set_kind(struct sr_crash *crash, const char *text) {
    size_t length = strcspn(text, "0123456789:(',/");
    const char *place = strstr(text, " on ");
    if (place != NULL)
        length = SR_MIN(length, (size_t)(place - text));
    struct sr_slice kind = sr_slice_trim((struct sr_slice){text, length});
    (void)snprintf(crash->kind, sizeof crash->kind, "%.*s", (int)kind.length, kind.bytes);
}

static const char *find_fatal_signal(const char *line) {
    static const char *const names[] = {"SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE"};
    for (size_t i = 0; i < SR_COUNT_OF(names); i++)
        if (strstr(line, names[i]) != NULL)
            return names[i] + strlen("SIG");
    return strstr(line, "Segmentation fault") != NULL || strstr(line, "segfault at ") != NULL ||
                   strstr(line, "general protection") != NULL
               ? "SEGV"
               : NULL;
}

static unsigned long find_thread_number(const char *line) {
    const char *number = find_after(line, "Thread ");
    return number == NULL ? 0 : strtoul(number, NULL, 10);
}

static void end_stack(struct parser *parser) {
    struct stack *best = &parser->best;
    struct stack *current = &parser->current;
    /* On loading a core, gdb shows the top frame alone. */
    bool completes_best = best->depth == 1 && current->depth > 1 &&
                          strcmp(best->frames[0].function, current->frames[0].function) == 0;
    if (completes_best)
        current->clues |= best->clues;
    if (current->depth > 0 && (best->depth == 0 || completes_best || current->clues > best->clues))
        *best = *current;
    current->depth = 0;
}

static void read_headline(struct parser *parser, const char *line) {
    const char *report = find_after(line, "Sanitizer: ");
    if (report == NULL)
        report = find_after(line, ": runtime error: ");
    const char *kind = report != NULL ? report : find_fatal_signal(line);
    if (kind == NULL || parser->by_sanitizer || (parser->seen_headline && report == NULL))
        return;
    if (strstr(line, "SUMMARY: ") != NULL) { /* the top of the report was cut off */
        (void)snprintf(parser->crash->kind, sizeof parser->crash->kind, "%.*s",
                       (int)strcspn(kind, " "), kind);
        return;
    }
    end_stack(parser);
    set_kind(parser->crash, kind);
    parser->seen_headline = true;
    parser->by_sanitizer = report != NULL;
    parser->best.clues &= HAS_ADDRESSES;
    parser->pending_clues = parser->by_sanitizer ? IN_NAMED_THREAD : FOLLOWS_HEADLINE;
    parser->crashed_thread = parser->by_sanitizer ? 0 : find_thread_number(line);
}

/* Finds "#12 " and returns what follows. A prefix may look the same, as Docker's does, so this
 * takes the first that has an address, or else the last. */
static const char *find_frame_number(const char *line, unsigned long *number) {
    const char *rest = NULL;
    for (const char *mark = strchr(line, '#'); mark != NULL; mark = strchr(mark + 1, '#')) {
        char *end;
        if (!isdigit((unsigned char)mark[1]) || (mark > line && !strchr(" |>]:\"", mark[-1])))
            continue;
        unsigned long value = strtoul(mark + 1, &end, 10);
        end += *end == ':';
        if (*end != ' ')
            continue;
        *number = value;
        rest = end + strspn(end, " ");
        if (strncmp(rest, "0x", 2) == 0)
            break;
    }
    return rest;
}

static bool read_numbered_frame(struct parser *parser, const char *line) {
    struct stack *stack = &parser->current;
    struct sr_crash_frame frame;
    unsigned long number = 0;
    const char *rest = find_frame_number(line, &number);
    if (rest == NULL || !sr_frame_line_parse(rest, &frame))
        return false;
    bool has_address = strstr(rest, "0x") != NULL || frame.line != 0;
    if (stack->depth == 0 || number != stack->next_number) {
        /* libFuzzer numbers its progress lines too, and prose has the numbers of issues. */
        if (number != 0 && strncmp(rest, "0x", 2) != 0 && strstr(rest, ") at ") == NULL &&
            frame.function[0] != '<')
            return false;
        if (stack->depth == 0 || number < stack->next_number) {
            end_stack(parser);
            stack->clues = parser->pending_clues;
            parser->pending_clues = 0;
        }
    }
    stack->next_number = number + 1;
    stack->clues |= has_address ? HAS_ADDRESSES : 0;
    stack->clues |= frame.function[0] == '<' ? TOOK_A_SIGNAL : 0;
    if (stack->depth < SR_LOG_DEPTH)
        stack->frames[stack->depth++] = frame;
    return true;
}

static bool is_only_a_place(const char *line) {
    return fnmatch("*.[a-z]*:[0-9]*", line, 0) == 0 && strchr(line, '(') == NULL;
}

/* Takes "Frame::read", "0x7fa8 Frame::read" and Rust's "3: py_spy::run", but no sentence. */
static void read_bare_frame(struct parser *parser, const char *line) {
    struct sr_crash_frame frame;
    line += strspn(line, " ");
    bool is_place = strncmp(line, "at ", 3) == 0;
    if (is_place && parser->bare.depth > 0)
        sr_frame_line_locate(line, &parser->bare.frames[parser->bare.depth - 1]);
    if (*line == '\0' || is_place || strncmp(line, "```", 3) == 0)
        return;
    size_t digits = strspn(line, "0123456789");
    bool marked = strncmp(line, "0x", 2) == 0 || (digits > 0 && line[digits] == ':');
    parser->in_causes = strstr(line, "Caused by:") != NULL || (parser->in_causes && marked);
    marked &= !parser->in_causes;
    if (marked && line[digits] == ':')
        line += digits + 1;
    bool one_word =
        !parser->in_causes && line[strcspn(line, " (<")] != ' ' && !is_only_a_place(line);
    if ((marked || (one_word && parser->only_bare_lines)) && sr_frame_line_parse(line, &frame)) {
        if (marked && !(parser->bare.clues & HAS_ADDRESSES))
            parser->bare.depth = 0;
        parser->bare.clues |= marked ? HAS_ADDRESSES : 0;
        if (parser->bare.depth < SR_LOG_DEPTH)
            parser->bare.frames[parser->bare.depth++] = frame;
    } else if (find_fatal_signal(line) == NULL) {
        parser->only_bare_lines = false;
    }
}

/* Takes "FILE:LINE: FUNCTION: Assertion ..." from libc or CPython, and CPython's fatal errors. */
static void read_assertion(struct parser *parser, const char *line) {
    const char *function = find_after(line, "Fatal Python error: ");
    const char *end = function != NULL ? strstr(function, ": ") : strstr(line, ": Assertion ");
    if (end == NULL || parser->asserted.depth > 0)
        return;
    for (const char *at = line; function == NULL && at < end; at++)
        if (isdigit((unsigned char)at[0]) && at[1] == ':' && at[2] == ' ' && at + 1 < end)
            function = at + strlen("0: ");
    if (function == NULL)
        return;
    char *name = sr_slice_copy((struct sr_slice){function, (size_t)(end - function)});
    char *place = sr_slice_copy((struct sr_slice){line, (size_t)(function - line)});
    parser->asserted.depth = sr_frame_line_parse(name, parser->asserted.frames);
    sr_frame_line_locate(place, parser->asserted.frames);
    free(name);
    free(place);
}

static void read_places(struct parser *parser, const char *line) {
    static const char *const sources[] = {"*.c", "*.cc", "*.c[px][px]", "*.h", "*.hpp", "*.rs"};
    const char *error = strstr(line, ": runtime error: ");
    char *head = sr_slice_copy(
        (struct sr_slice){line, error != NULL ? (size_t)(error - line) : strlen(line)});
    struct sr_crash_frame place = {0};
    sr_frame_line_locate(head, &place);
    free(head);
    if (parser->panic.line == 0 && strstr(line, " panicked at ") != NULL)
        parser->panic = place;
    if (parser->crash->place.line == 0 && (error != NULL || strstr(line, "SUMMARY: ") != NULL))
        parser->crash->place = place;
    for (size_t i = 0; i < SR_COUNT_OF(sources) && parser->mentioned.line == 0; i++)
        if (fnmatch(sources[i], place.file, 0) == 0)
            parser->mentioned = place;
}

static void read_line(struct parser *parser, const char *line) {
    struct stack *stack = &parser->current;
    const char *rewritten = sr_rewrite_line(&parser->rewriter, line);
    parser->lines += line[0] != '\0';
    if (rewritten != line && parser->rewriter.code_size != 0)
        read_headline(parser, line);
    if (read_numbered_frame(parser, rewritten))
        return;
    read_places(parser, line);
    read_headline(parser, line);
    read_bare_frame(parser, line);
    read_assertion(parser, line);
    if (parser->crashed_thread != 0 && find_thread_number(line) == parser->crashed_thread &&
        find_fatal_signal(line) == NULL)
        parser->pending_clues |= IN_NAMED_THREAD;
    /* gdb wraps a long frame. */
    if (stack->depth > 0 && stack->frames[stack->depth - 1].line == 0 && strstr(line, "   at "))
        sr_frame_line_locate(line, &stack->frames[stack->depth - 1]);
}

/* A panic ends in an abort or in nothing. One before another kind of crash was caught. */
static void settle_place(struct parser *parser, bool has_frames) {
    struct sr_crash *crash = parser->crash;
    if (parser->panic.line != 0 && (crash->kind[0] == '\0' || strcmp(crash->kind, "ABRT") == 0)) {
        (void)snprintf(crash->kind, sizeof crash->kind, "panic");
        crash->place = parser->panic;
    } else if (crash->place.line == 0 && !has_frames && parser->lines <= LONE_LINES) {
        crash->place = parser->mentioned;
    }
}

static void take_stack(struct parser *parser, sr_frame_namer *namer, void *context) {
    const struct stack *stack = &parser->best;
    if (stack->depth == 0 && (parser->only_bare_lines || parser->bare.clues != 0))
        stack = &parser->bare;
    if (stack->depth == 0)
        stack = &parser->asserted;
    struct sr_log_stack *whole = sr_alloc(sizeof *whole);
    memcpy(whole->frames, stack->frames, sizeof whole->frames);
    whole->depth = stack->depth;
    whole->code_size = stack->depth == 1 ? parser->rewriter.code_size : 0;
    whole->has_return_addresses = !parser->by_sanitizer;
    if (namer != NULL)
        namer(context, whole);
    settle_place(parser, whole->depth > 0);
    sr_crash_set_frames(parser->crash, whole->frames, whole->depth);
    free(whole);
}

bool sr_crash_log_parse_naming(struct sr_slice log, sr_frame_namer *namer, void *context,
                               struct sr_crash *crash) {
    struct parser *parser = sr_alloc(sizeof *parser);
    struct sr_text tracked = {0};
    *crash = (struct sr_crash){0};
    parser->crash = crash;
    parser->only_bare_lines = true;
    struct sr_lines lines =
        sr_lines_of(sr_rewrite_crashtracker(log, &tracked) ? sr_text_slice(&tracked) : log);
    for (struct sr_slice raw; sr_lines_next(&lines, &raw);) {
        clean_line(raw, parser->line);
        read_line(parser, parser->line);
    }
    end_stack(parser);
    take_stack(parser, namer, context);
    sr_text_release(&parser->rewriter.line);
    sr_text_release(&tracked);
    free(parser);
    return crash->frame_count > 0 || crash->place.line != 0;
}

bool sr_crash_log_parse(struct sr_slice log, struct sr_crash *crash) {
    return sr_crash_log_parse_naming(log, NULL, NULL, crash);
}
