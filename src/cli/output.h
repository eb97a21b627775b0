/* How commands print. Results go to standard output, and everything else to standard error. */
#ifndef SR_CLI_OUTPUT_H
#define SR_CLI_OUTPUT_H

#include "base/json/json.h"
#include "base/process.h"
#include "cli/command.h"

/* Prints "stackrace: CAUSE" as one escaped line, and returns the error's exit code. */
enum sr_exit sr_print_error(const struct sr_error *error);
/* Progress or a remark, as one escaped line on standard error. Give no newline. */
void sr_print_note(const char *format, ...) SR_PRINTF(1);
/* One escaped line on standard output. Give no newline. */
void sr_print_line(const char *format, ...) SR_PRINTF(1);
/* Prints the one object of --json, and releases it. */
void sr_print_json(json_t *object);

/* As NAME,NAME. */
void sr_append_bug_names(struct sr_text *text, uint64_t bugs);
/* Adds the invocation's --bug, --python, --unwinder, --sysroot, --error, --strict and --sanitizer:
 * what it takes to show a finding again. */
void sr_add_replay_options(struct sr_words *words, const struct sr_invocation *invocation);
/* Appends "PROGRAM COMMAND FILE" and those options, quoted for a shell. `file` may be null. */
void sr_append_command(struct sr_text *text, const struct sr_invocation *invocation,
                       const char *command, const char *file);

struct sr_file_error {
    char *cause;
    size_t repeats;
};

/* The errors of a command that goes on after a bad file. All zeros is empty. */
struct sr_file_errors {
    SR_ARRAY(struct sr_file_error) list;
};

/* Prints the error, unless one for another file has had the same cause. */
void sr_print_file_error(struct sr_file_errors *errors, const char *path,
                         const struct sr_error *error);
/* A new object with `name` and `cause`. */
json_t *sr_file_error_json(const char *name, const struct sr_error *error);
/* Says how many were not printed, and leaves *errors empty. */
void sr_print_repeated_errors(struct sr_file_errors *errors);

#endif
