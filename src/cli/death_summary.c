#include "cli/death_summary.h"

#include <ctype.h>
#include <string.h>

#include "run/crash_log/crash_log.h"

/* Enough to reach from a helper up to the unwinder's walk. */
enum { SHOWN_FRAMES = 6 };

/* Drops "==1234==", which differs from run to run. */
static struct sr_slice without_pid(struct sr_slice line) {
    if (line.length == 0 || line.bytes[0] != '=')
        return line;
    while (line.length > 0 && (line.bytes[0] == '=' || isdigit((unsigned char)line.bytes[0])))
        line = (struct sr_slice){line.bytes + 1, line.length - 1};
    return line;
}

/* The lines of a sanitizer's report that say what went wrong, without its stacks and maps. */
static void quote_sanitizer(struct sr_text *text, struct sr_slice log) {
    static const char *const marks[] = {"ERROR: ",         "WARNING: ",
                                        "runtime error: ", " of size ",
                                        " is located ",    "The signal is caused",
                                        ": Assertion ",    "Fatal Python error: "};
    struct sr_lines lines = sr_lines_of(log);
    unsigned quoted = 0;
    for (struct sr_slice line; sr_lines_next(&lines, &line);) {
        for (size_t i = 0; i < SR_COUNT_OF(marks); i++) {
            if ((quoted >> i & 1) || !memmem(line.bytes, line.length, marks[i], strlen(marks[i])))
                continue;
            quoted |= 1U << i;
            line = without_pid(line);
            const char *registers = memmem(line.bytes, line.length, " pc 0x", strlen(" pc 0x"));
            if (registers != NULL && registers - line.bytes > 3)
                line.length = (size_t)(registers - line.bytes) - strlen(" at");
            sr_text_append(text, line.bytes, line.length);
            sr_text_printf(text, "\n");
            break;
        }
    }
}

/* Rust gives the place, and since 1.73 the message on the next line. */
static void quote_panic(struct sr_text *text, struct sr_slice log) {
    static const char mark[] = "panicked at ";
    const char *start = log.length > 0 ? memmem(log.bytes, log.length, mark, strlen(mark)) : NULL;
    if (start == NULL)
        return;
    struct sr_slice rest = {start, log.length - (size_t)(start - log.bytes)};
    struct sr_slice place = sr_slice_split(&rest, '\n');
    sr_text_printf(text, "%.*s\n", (int)place.length, place.bytes);
    if (place.bytes[place.length - 1] == ':') {
        struct sr_slice message = sr_slice_split(&rest, '\n');
        sr_text_printf(text, "%.*s\n", (int)message.length, message.bytes);
    }
}

/* For a crash with no report and no stack, such as a profiler's. */
static void quote_last_lines(struct sr_text *text, struct sr_slice log) {
    enum { SHOWN_LINES = 8 };
    struct sr_slice line;
    struct sr_lines all = sr_lines_of(log);
    while (sr_lines_next(&all, &line))
        continue;
    for (struct sr_lines lines = sr_lines_of(log); sr_lines_next(&lines, &line);)
        if (lines.number + SHOWN_LINES > all.number)
            sr_text_printf(text, "%.*s\n", (int)line.length, line.bytes);
}

static void list_frames(struct sr_text *text, const struct sr_crash *crash) {
    for (unsigned i = 0; i < SR_MIN(crash->frame_count, SHOWN_FRAMES); i++) {
        const struct sr_crash_frame *frame = &crash->frames[i];
        sr_text_printf(text, "  #%u %s", i, frame->function);
        if (frame->line != 0)
            sr_text_printf(text, "  %s:%u", frame->file, frame->line);
        sr_text_printf(text, "\n");
    }
}

/* The stack after that mark in ASan's report of a use after free, or of a second free. */
static void quote_free(struct sr_text *text, struct sr_slice log) {
    static const char mark[] = "freed by thread ";
    const char *start = log.length > 0 ? memmem(log.bytes, log.length, mark, strlen(mark)) : NULL;
    if (start == NULL)
        return;
    size_t length = log.length - (size_t)(start - log.bytes);
    const char *end = memmem(start, length, "\n\n", 2);
    struct sr_crash stack;
    if (!sr_crash_log_parse((struct sr_slice){start, end != NULL ? (size_t)(end - start) : length},
                            &stack))
        return;
    sr_text_printf(text, "It was freed in:\n");
    list_frames(text, &stack);
}

void sr_summarise_death(struct sr_text *text, const struct sr_trial *trial) {
    quote_sanitizer(text, trial->log);
    quote_panic(text, trial->log);
    if (text->length == 0 && trial->crash != NULL && trial->crash->frame_count == 0)
        quote_last_lines(text, trial->log);
    if (trial->crash != NULL)
        list_frames(text, trial->crash);
    quote_free(text, trial->log);
}
