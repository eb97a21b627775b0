#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/paths.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/real_maker.h"
#include "cli/suggest.h"
#include "cli/unwinders.h"
#include "run/isolate/stop.h"
#include "unwinders/profilers/profiler.h"

#define SR_COMMAND(name) extern const struct sr_command sr_##name##_command;
#include "commands.inc"
#undef SR_COMMAND

static const struct sr_command *const commands[] = {
#define SR_COMMAND(name) &sr_##name##_command,
#include "commands.inc"
#undef SR_COMMAND
};

static void print_overview(FILE *stream) {
    fputs("stackrace finds and reproduces the races of unwinders that read a running CPython.\n\n"
          "Usage: stackrace COMMAND [ARGUMENT...]\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < SR_COUNT_OF(commands); i++)
        fprintf(stream, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'stackrace COMMAND --help' gives its options and an example.\n"
          "Exit: 0 clean, 1 a finding, 2 bad usage or input, 3 this machine lacks something.\n",
          stream);
}

static void print_help(const struct sr_command *command) {
    printf("Usage: stackrace %s %s\n\n%s\n", command->name, command->usage, command->summary);
    if (command->details != NULL)
        printf("\n%s\n", command->details);
    struct sr_text options = {0};
    sr_options_describe(command, &options);
    printf("\nOptions:\n%s\nExample:\n", sr_text_string(&options));
    sr_text_release(&options);
    struct sr_lines lines = sr_lines_of(sr_slice_of(command->example));
    for (struct sr_slice line; sr_lines_next(&lines, &line);)
        printf("  %.*s\n", (int)line.length, line.bytes);
}

static const struct sr_command *find_command(const char *name, struct sr_error *error) {
    struct sr_suggestion suggestion = {.typed = sr_slice_of(name)};
    for (size_t i = 0; i < SR_COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
        sr_suggestion_consider(&suggestion, commands[i]->name);
    }
    if (name[0] == '-')
        sr_fail(error, "the command comes first: stackrace COMMAND %s", name);
    else if (suggestion.best != NULL)
        sr_fail(error, "unknown command '%s': did you mean '%s'?", name, suggestion.best);
    else
        sr_fail(error, "unknown command '%s': see 'stackrace --help'", name);
    return NULL;
}

bool sr_cli_find_build(const char *sanitizer, struct sr_text *path, struct sr_error *error) {
    static const char own_suffix[] = "-" SR_SANITIZER;
    if (!sr_path_of_self(path, error))
        return false;
    if (strcmp(sanitizer, SR_SANITIZER) == 0)
        return true;
    struct sr_text name = {0};
    sr_text_printf(&name, "%s", strrchr(path->bytes, '/') + 1);
    size_t suffix_length = sizeof own_suffix - 1;
    if (name.length > suffix_length &&
        strcmp(name.bytes + name.length - suffix_length, own_suffix) == 0)
        name.bytes[name.length -= suffix_length] = '\0';
    if (strcmp(sanitizer, "address") != 0)
        sr_text_printf(&name, "-%s", sanitizer);
    bool found = sr_path_of_sibling(name.bytes, path, error);
    if (!found && sr_has_linked_unwinder())
        sr_lack(error, "%s is not built: give SANITIZERS %s to stackrace_add_unwinder", name.bytes,
                sanitizer);
    sr_text_release(&name);
    return found;
}

/* Returns only if this build is the right one, or the right one cannot start. */
static bool switch_build(const struct sr_command *command, const struct sr_invocation *invocation,
                         struct sr_error *error) {
    /* A profiler is another process, so a sanitizer here would only slow the recorder. */
    bool is_elsewhere = invocation->unwinder != NULL && sr_names_profiler(invocation->unwinder) &&
                        !invocation->names_sanitizer;
    enum sr_build_choice build =
        command->build == SR_RUNS_SANITIZED && is_elsewhere ? SR_RUNS_UNSANITIZED : command->build;
    const char *wanted = build == SR_RUNS_SANITIZED     ? invocation->sanitizer
                         : build == SR_RUNS_UNSANITIZED ? "none"
                                                        : SR_SANITIZER;
    if (strcmp(wanted, SR_SANITIZER) == 0)
        return true;
    /* A sanitizer's build would only start this one again. */
    struct rlimit limit;
    if (strcmp(wanted, "none") != 0 && getrlimit(RLIMIT_AS, &limit) == 0 &&
        limit.rlim_cur != RLIM_INFINITY)
        return sr_lack(error, "a sanitizer reserves terabytes of address space, and this process "
                              "has a limit: run `ulimit -v unlimited`, or give --sanitizer none");
    struct sr_text self = {0}, other = {0};
    if (sr_path_of_self(&self, error) && sr_cli_find_build(wanted, &other, error)) {
        errno = ELOOP; /* a renamed build can find itself */
        if (strcmp(self.bytes, other.bytes) != 0)
            execv(other.bytes, invocation->argv);
        sr_lack(error, "cannot start %s (%s): build it again", other.bytes, strerror(errno));
    }
    sr_text_release(&self);
    sr_text_release(&other);
    return build == SR_RUNS_UNSANITIZED;
}

static enum sr_exit run_command(int argc, char **argv) {
    struct sr_error error;
    struct sr_invocation invocation;
    bool wants_help = false;
    const struct sr_command *command = find_command(argv[1], &error);
    if (command == NULL || !sr_options_parse(command, argc, argv, &invocation, &wants_help, &error))
        return sr_print_error(&error);
    if (wants_help) {
        print_help(command);
        return SR_EXIT_CLEAN;
    }
    if (!switch_build(command, &invocation, &error) ||
        !sr_options_resolve(command, &invocation, &error))
        return sr_print_error(&error);
    enum sr_exit code = command->run(&invocation);
    sr_real_maker_end();
    /* Whatever a command judges, it has not judged it all. */
    if (code != SR_EXIT_CLEAN || !sr_interrupted() || (command->shared & SR_TAKES_STRICT) == 0)
        return code;
    sr_fail(&error, "interrupted before the work was done");
    return sr_print_error(&error);
}

static enum sr_exit dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return SR_EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("stackrace " SR_VERSION);
        return SR_EXIT_CLEAN;
    }
    if (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0 &&
        strcmp(argv[1], "help") != 0)
        return run_command(argc, argv);
    struct sr_error error;
    const struct sr_command *command = argc > 2 ? find_command(argv[2], &error) : NULL;
    if (argc == 2)
        print_overview(stdout);
    else if (command != NULL)
        print_help(command);
    else
        return sr_print_error(&error);
    return SR_EXIT_CLEAN;
}

/* Otherwise a worker's socket would get the number, and all that is printed. Writes still fail. */
static void reserve_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY);
}

int sr_cli_main(int argc, char **argv) {
    reserve_closed_streams();
    sr_file_survive_size_limit();
    enum sr_exit code = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return (int)code;
    sr_print_note("stackrace: cannot write to standard output: %s", strerror(errno));
    return (int)(code == SR_EXIT_CLEAN ? SR_EXIT_LACKING : code);
}
