#include "cli/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bugs/bugs.h"

__attribute__((format(printf, 2, 0))) static void print_escaped(FILE *stream, const char *format,
                                                                va_list arguments) {
    char *raw = NULL;
    if (vasprintf(&raw, format, arguments) < 0)
        return;
    struct sr_text line = {0};
    sr_text_append_printable(&line, sr_slice_of(raw));
    fprintf(stream, "%s\n", sr_text_string(&line));
    sr_text_release(&line);
    free(raw);
}

enum sr_exit sr_print_error(const struct sr_error *error) {
    sr_print_note("stackrace: %s", error->text);
    return error->code;
}

void sr_print_file_error(struct sr_file_errors *errors, const char *path,
                         const struct sr_error *error) {
    size_t length = strncmp(error->text, path, strlen(path)) == 0 ? strlen(path) : 0;
    const char *cause =
        error->text + length + (length > 0 ? strspn(error->text + length, ":0123456789") : 0);
    cause += strspn(cause, " ");
    for (size_t i = 0; i < errors->list.count; i++) {
        if (strcmp(errors->list.items[i].cause, cause) == 0) {
            errors->list.items[i].repeats++;
            return;
        }
    }
    *SR_PUSH(errors->list) = (struct sr_file_error){sr_strdup(cause), 0};
    sr_print_error(error);
}

json_t *sr_file_error_json(const char *name, const struct sr_error *error) {
    return json_pack("{so so}", "name", sr_json_string(name), "cause", sr_json_string(error->text));
}

void sr_print_repeated_errors(struct sr_file_errors *errors) {
    enum { SHOWN_BYTES = 24 }; /* enough to tell which error it was */
    for (size_t i = 0; i < errors->list.count; i++) {
        const struct sr_file_error *error = &errors->list.items[i];
        if (error->repeats > 0)
            sr_print_note("stackrace: %zu more file%s had the same error (%.*s...)", error->repeats,
                          error->repeats > 1 ? "s" : "", SHOWN_BYTES, error->cause);
        free(error->cause);
    }
    SR_RELEASE(errors->list);
}

void sr_print_note(const char *format, ...) {
    fflush(stdout); /* keeps the order when both streams go to one file */
    va_list arguments;
    va_start(arguments, format);
    print_escaped(stderr, format, arguments);
    va_end(arguments);
}

void sr_print_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_escaped(stdout, format, arguments);
    va_end(arguments);
}

void sr_print_json(json_t *object) {
    struct sr_text text = {0};
    sr_json_append(&text, object);
    fputs(sr_text_string(&text), stdout);
    sr_text_release(&text);
    json_decref(object);
}

void sr_append_bug_names(struct sr_text *text, uint64_t bugs) {
    for (unsigned bug = 0; bug < SR_BUG_COUNT; bug++)
        if (bugs >> bug & 1)
            sr_text_printf(text, "%s%s", sr_bugs[bug].name, bugs >> bug > 1 ? "," : "");
}

void sr_add_replay_options(struct sr_words *words, const struct sr_invocation *invocation) {
    for (unsigned bug = 0; bug < SR_BUG_COUNT; bug++)
        if (invocation->bugs >> bug & 1)
            sr_words_add_option(words, "--bug", sr_bugs[bug].name);
    sr_words_add_option(words, "--python", invocation->python);
    sr_words_add_option(words, "--unwinder", invocation->unwinder);
    sr_words_add_option(words, "--sysroot", invocation->sysroot);
    sr_words_add_option(words, "--error", invocation->error);
    if (invocation->strict)
        sr_words_add(words, "--strict");
    if (strcmp(invocation->sanitizer, "address") != 0)
        sr_words_add_option(words, "--sanitizer", invocation->sanitizer);
}

void sr_append_command(struct sr_text *text, const struct sr_invocation *invocation,
                       const char *command, const char *file) {
    sr_text_append_shell_word(text, invocation->program);
    sr_text_printf(text, " %s", command);
    if (file != NULL) {
        sr_text_printf(text, file[0] == '-' ? " ./" : " ");
        sr_text_append_shell_word(text, file);
    }
    struct sr_words options = {0};
    sr_add_replay_options(&options, invocation);
    sr_text_append(text, " ", options.count > 0);
    sr_words_quote(&options, text);
    sr_words_release(&options);
}
