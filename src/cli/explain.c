#include "cli/explain.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/output.h"
#include "layout/catalog.h"
#include "report/cause.h"
#include "report/terminal.h"
#include "run/isolate/sandbox.h"
#include "run/load/load.h"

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

static void summarise_death(struct sr_text *text, const struct sr_trial *trial) {
    quote_sanitizer(text, trial->log);
    quote_panic(text, trial->log);
    if (text->length == 0 && trial->crash != NULL && trial->crash->frame_count == 0)
        quote_last_lines(text, trial->log);
    for (unsigned i = 0; trial->crash != NULL && i < trial->crash->frame_count; i++) {
        const struct sr_crash_frame *frame = &trial->crash->frames[i];
        if (i == SHOWN_FRAMES)
            break;
        sr_text_printf(text, "  #%u %s", i, frame->function);
        if (frame->line != 0)
            sr_text_printf(text, "  %s:%u", frame->file, frame->line);
        sr_text_printf(text, "\n");
    }
}

static void tell_trial(struct sr_story *story, const struct sr_subject *subject, const char *path,
                       const struct sr_trial *trial) {
    struct sr_text summary = {0};
    struct sr_story_source source = {.title = path,
                                     .timeline = &subject->timeline,
                                     .test_case = &subject->test_case,
                                     .adapter = subject->setup->adapter,
                                     .outcome = trial->outcome};
    if (trial->died) {
        summarise_death(&summary, trial);
        source.death = trial->identity.verdict;
        source.death_reason = trial->identity.reason;
        source.death_summary = sr_text_string(&summary);
    }
    sr_story_tell(story, &source);
    if (subject->target != NULL)
        sr_text_printf(&story->title, " (an input of the %s target)", subject->target);
    sr_text_release(&summary);
}

/* By experiment: the release is the cause only if the case is clean on the adapter's own. */
static void blame_release(struct sr_story *story, const struct sr_subject *subject) {
    const struct sr_layout *layout = &subject->timeline.layout;
    uint32_t built_for = subject->setup->adapter->built_for;
    const struct sr_layout *own = sr_layout_nearest(built_for, layout->free_threaded);
    if (own == NULL || !sr_layout_same_series(own, layout) || subject->fixed ||
        subject->test_case.real || memcmp(own->at, layout->at, sizeof own->at) == 0)
        return;
    struct sr_subject moved = {0};
    struct sr_trial trial;
    struct sr_error ignored;
    sr_subject_borrow(&moved, subject);
    moved.test_case.layout = own;
    sr_subject_set_case(&moved, &moved.test_case);
    struct sr_sandbox *sandbox = sr_sandbox_new(&moved, SR_RUN_AS_STORED);
    if (sr_sandbox_run(sandbox, NULL, &trial, &ignored) && !trial.found)
        sr_say_release_cause(&story->cause, built_for, own, layout);
    sr_sandbox_free(sandbox);
    sr_subject_release(&moved);
}

bool sr_explain(struct sr_subject *subject, const char *path, struct sr_findings *findings,
                struct sr_story *story, struct sr_error *error) {
    struct sr_sandbox *sandbox = sr_sandbox_new(subject, SR_RUN_TRACED | SR_RUN_AS_STORED);
    struct sr_trial trial;
    bool ran = sr_sandbox_run(sandbox, NULL, &trial, error);
    if (ran)
        tell_trial(story, subject, path, &trial);
    if (ran && trial.found && subject->setup->adapter->built_for != 0)
        blame_release(story, subject);
    if (ran && findings != NULL) {
        sr_findings_count(findings, 1, trial.verdicts);
        if (trial.found) {
            struct sr_hit hit = sr_trial_hit(&trial, 0);
            sr_findings_note(findings, subject, &hit, path);
        }
    }
    sr_sandbox_free(sandbox);
    return ran;
}

void sr_print_story(const struct sr_story *story) {
    const char *terminal = getenv("TERM");
    const char *no_colour = getenv("NO_COLOR");
    bool colour = isatty(STDOUT_FILENO) && terminal != NULL && strcmp(terminal, "dumb") != 0 &&
                  (no_colour == NULL || no_colour[0] == '\0');
    struct sr_text text = {0};
    sr_story_write_text(story, colour, &text);
    fputs(sr_text_string(&text), stdout);
    sr_text_release(&text);
}

void sr_print_story_of_file(const char *path, const struct sr_setup *setup) {
    struct sr_subject subject = {.setup = setup};
    struct sr_story story;
    struct sr_error error;
    if (sr_subject_load(&subject, path, &error) &&
        sr_explain(&subject, path, NULL, &story, &error)) {
        sr_print_story(&story);
        sr_story_release(&story);
    } else {
        sr_print_error(&error);
    }
    sr_subject_release(&subject);
}
