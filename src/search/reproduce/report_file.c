#include "search/reproduce/report_file.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cpython/live/core_stack.h"
#include "cpython/record/format.h"
#include "run/load/foreign.h"

/* Any large binary has a few bytes that look like a frame. */
static bool check_is_text(struct sr_slice log, const char *path, struct sr_error *error) {
    const char *format = sr_recording_recognise(log) ? "a recording" : sr_foreign_format(log);
    size_t strange = 0;
    for (size_t i = 0; i < log.length; i++)
        strange += log.bytes[i] > 0 && log.bytes[i] < '\a';
    /* One byte in 43 of a compressed file is such a control code. */
    if (format == NULL && strange > 1 + log.length / 200)
        format = "binary data";
    return format == NULL || sr_fail(error, "%s: not a crash log, but %s", path, format);
}

static bool write_log_of_core(const char *path, const char *sysroot, struct sr_text *log,
                              struct sr_error *error) {
    struct sr_core_file core;
    bool opened = sr_core_file_open(&core, path, sysroot, error);
    int signal = core.signal;
    bool crashed = signal != 0 && signal != SIGSTOP && signal != SIGQUIT && signal != SIGINT;
    /* A sanitizer aborts, whatever it has seen, and a debugger stops at its breakpoint. */
    if (opened && signal != SIGABRT && signal != SIGTRAP && sigabbrev_np(signal) != NULL)
        sr_text_printf(log, "SIG%s\n", sigabbrev_np(signal));
    if (opened)
        sr_core_file_backtrace(&core, log);
    sr_core_file_release(&core);
    return opened && (crashed || sr_fail(error,
                                         "%s: this process had not crashed. To try an unwinder on "
                                         "it, use 'stackrace explore'",
                                         path));
}

static bool looks_like_error(const struct sr_text *text) {
    const char *line_end = strchr(sr_text_string(text), '\n');
    return text->length > 0 &&
           (line_end == NULL || line_end[strspn(line_end, " \r\n")] == '\0' ||
            strcasestr(text->bytes, "error") != NULL || strcasestr(text->bytes, "fail") != NULL);
}

/* A traceback ends with its error, and an issue may quote several. */
static void keep_error_lines(const struct sr_text *log, struct sr_text *message) {
    enum { ENOUGH = 1000 };
    struct sr_lines lines = sr_lines_of(sr_text_slice(log));
    bool names_errors = strstr(log->bytes, "Error: ") != NULL;
    for (struct sr_slice line; sr_lines_next(&lines, &line) && message->length < ENOUGH;)
        if (!names_errors || memmem(line.bytes, line.length, "Error: ", strlen("Error: ")) != NULL)
            sr_text_printf(message, "%.*s\n", (int)SR_MIN(line.length, ENOUGH), line.bytes);
}

static bool check_crash(const char *path, const struct sr_crash *crash, bool parsed,
                        const struct sr_modules_at_hand *modules, struct sr_error *error) {
    if (!parsed)
        return sr_fail(
            error,
            "%s: no native stack in it, and no file and line. Collect a core file, gdb's "
            "'bt', or a backtrace with RUST_BACKTRACE=1 or 'python -X faulthandler' (3.14). "
            "For a profiler's error message, give its --unwinder",
            path);
    if (crash->place.line != 0 || sr_crash_frame_has_symbol(&crash->frames[0]))
        return true;
    if (modules->trouble.length > 0)
        return sr_fail(error, "%s: %s", path, modules->trouble.bytes);
    return sr_fail(error,
                   "%s: the top frame, %s, has no name: give that module, with its symbols, as "
                   "--module FILE, or as FILE@ADDRESS if the log does not say where it was loaded",
                   path, crash->frames[0].function);
}

bool sr_report_read(const char *path, struct sr_modules_at_hand *modules, bool takes_messages,
                    struct sr_report *report, struct sr_error *error) {
    struct sr_text log = {0};
    bool read = true;
    report->is_core = sr_is_core_file(path);
    if (report->is_core)
        read = write_log_of_core(path, modules->sysroot, &log, error);
    else if (takes_messages && strchr(path, ' ') != NULL && access(path, F_OK) != 0)
        sr_text_printf(&log, "%s", path);
    else
        read = sr_file_read_text(strcmp(path, "-") == 0 ? "/dev/stdin" : path, SR_CRASH_LOG_LIMIT,
                                 &log, error) &&
               check_is_text(sr_text_slice(&log), path, error);
    bool parsed = read && sr_crash_log_parse_naming(sr_text_slice(&log), sr_name_frames, modules,
                                                    &report->crash);
    if (report->crash.frame_count > 0 && !sr_crash_frame_has_symbol(report->crash.frames) &&
        report->crash.place.line != 0)
        report->crash.frame_count = 0; /* a stripped program's */
    /* Rust's errors can have a backtrace too, and no signal or panic. */
    if (read && takes_messages && !report->is_core && report->crash.kind[0] == '\0' &&
        (!parsed || strstr(log.bytes, "Error: ") != NULL) && looks_like_error(&log)) {
        keep_error_lines(&log, &report->message);
        sr_text_release(&log);
        return true;
    }
    sr_text_release(&log);
    return read && check_crash(path, &report->crash, parsed, modules, error);
}
