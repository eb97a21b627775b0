#include "unwinders/profilers/exit_status.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/array.h"
#include "run/crash_log/crash_log.h"

enum { LONGEST_QUOTE = 300, LONGEST_EXCEPTION_NAME = 40 };

static const char python_traceback[] = "Traceback (most recent call last):";
static const char rust_panic[] = " panicked at ";

static bool contains(struct sr_slice text, const char *phrase) {
    return text.length > 0 && memmem(text.bytes, text.length, phrase, strlen(phrase)) != NULL;
}

/* The "Name: message" line of the last Python traceback, or empty. */
static struct sr_slice find_exception(struct sr_slice errors) {
    struct sr_slice exception = sr_slice_of("");
    bool in_traceback = false;
    struct sr_lines lines = sr_lines_of(errors);
    for (struct sr_slice line; sr_lines_next(&lines, &line);) {
        if (contains(line, python_traceback)) {
            in_traceback = true;
        } else if (in_traceback && line.length > 0 && line.bytes[0] != ' ') {
            exception = line;
            in_traceback = false;
        }
    }
    return exception;
}

/* Or 0. A shell that wraps the profiler passes its signal on as an exit status. */
static int find_fatal_signal(int status) {
    if (WIFSIGNALED(status))
        return WTERMSIG(status);
    int number = WEXITSTATUS(status) - 128;
    bool is_fault = number == SIGSEGV || number == SIGBUS || number == SIGABRT ||
                    number == SIGILL || number == SIGFPE || number == SIGTRAP;
    return is_fault ? number : 0;
}

static bool has_sanitizer_report(struct sr_slice errors) {
    return contains(errors, "Sanitizer: ") || contains(errors, ": runtime error: ");
}

bool sr_exit_status_announces_crash(struct sr_slice errors) {
    return has_sanitizer_report(errors) || contains(errors, rust_panic);
}

bool sr_exit_status_name_crash(int status, struct sr_slice errors, char *kind, size_t size) {
    int fatal_signal = find_fatal_signal(status);
    struct sr_slice exception = find_exception(errors);
    snprintf(kind, size, "exit status %d", WEXITSTATUS(status));
    if (status == 0)
        return false;
    if (has_sanitizer_report(errors)) {
        struct sr_crash crash;
        sr_crash_log_parse(errors, &crash);
        snprintf(kind, size, "%s", crash.kind[0] != '\0' ? crash.kind : "sanitizer report");
    } else if (contains(errors, rust_panic)) {
        snprintf(kind, size, "panic");
    } else if (fatal_signal != 0) {
        const char *name = sigabbrev_np(fatal_signal);
        snprintf(kind, size, "%s", name != NULL ? name : "signal");
    } else if (exception.length > 0) {
        struct sr_slice name = sr_slice_split(&exception, ':');
        snprintf(kind, size, "uncaught %.*s", (int)SR_MIN(name.length, LONGEST_EXCEPTION_NAME),
                 name.bytes);
    } else {
        return false;
    }
    return true;
}

/* The length of the colour sequence that `text` starts with, or 0. */
static size_t measure_colour(const char *text, size_t length) {
    if (length < 2 || text[0] != '\033' || text[1] != '[')
        return 0;
    size_t end = 2;
    while (end < length && (isdigit((unsigned char)text[end]) || text[end] == ';'))
        end++;
    return end < length && text[end] == 'm' ? end + 1 : 0;
}

void sr_exit_status_quote(struct sr_slice message, struct sr_text *text) {
    size_t start = text->length;
    bool gap = false;
    for (size_t i = 0; i < message.length && text->length - start < LONGEST_QUOTE; i++) {
        size_t colour = measure_colour(message.bytes + i, message.length - i);
        if (colour > 0) {
            i += colour - 1;
        } else if (isspace((unsigned char)message.bytes[i])) {
            gap = text->length > start;
        } else {
            sr_text_append(text, " ", gap);
            sr_text_append(text, message.bytes + i, 1);
            gap = false;
        }
    }
}

void sr_exit_status_explain(int status, struct sr_slice errors, struct sr_text *text) {
    size_t start = text->length;
    struct sr_slice exception = find_exception(errors);
    sr_exit_status_quote(exception.length > 0 ? exception : errors, text);
    if (text->length > start)
        return;
    char kind[64];
    sr_exit_status_name_crash(status, errors, kind, sizeof kind);
    sr_text_printf(text, "it ended with %s and no message", kind);
}
