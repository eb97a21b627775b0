/* What a command declares. Each src/cli/NAME_command.c defines
 *
 *     const struct sr_command sr_NAME_command = {...};
 *
 * and the build lists it. Parsing, --help and the choice of sanitizer happen before `run`. */
#ifndef SR_CLI_COMMAND_H
#define SR_CLI_COMMAND_H

#include <limits.h>
#include <stackrace/adapter.h>

#include "base/process.h"
#include "layout/layout.h"

/* One row of a command's option table. Set exactly one of `flag`, `number` and `text`, to the
 * variable that receives the value. A row with a null name ends the table. */
struct sr_option {
    const char *name;     /* without the dashes */
    const char *value;    /* what --help calls the value, such as "N"; null for a flag */
    const char *fallback; /* the default, as a user would type it; null leaves the variable alone */
    const char *help;
    bool *flag;
    uint64_t *number;
    const char **text;
    uint64_t least, most; /* of a number; a `most` of 0 is no bound */
    char letter;          /* the short form, if any */
};

enum sr_shared_option {
    SR_TAKES_BUG = 1 << 0,
    SR_TAKES_PYTHON = 1 << 1,
    SR_TAKES_UNWINDER = 1 << 2,
    SR_TAKES_STRICT = 1 << 3,
    SR_TAKES_OUT = 1 << 4,
    SR_TAKES_JSON = 1 << 5,
    SR_TAKES_SANITIZER = 1 << 6,
    SR_TAKES_SYSROOT = 1 << 7,
    SR_TAKES_ERROR = 1 << 8,
    SR_TAKES_ALL = (1 << 9) - 1,
};

/* The program is built once for each sanitizer. This says which build runs a command. */
enum sr_build_choice {
    SR_RUNS_AS_STARTED,  /* it only starts other programs, or does little */
    SR_RUNS_SANITIZED,   /* it runs cases in its own process: the build that --sanitizer names */
    SR_RUNS_UNSANITIZED, /* it runs no case and wants speed: the plain build, if there is one */
};

/* A parsed command line. Everything in it lives as long as the process. */
struct sr_invocation {
    const char *program; /* as the user typed it, for commands that we print */
    char **argv;         /* all of it, in its original order; ends with null */
    char **operands;     /* ends with null */
    int operand_count;
    struct sr_words options; /* each that was given, as --NAME or --NAME=VALUE */

    uint64_t bugs;                    /* --bug, as bits; sr_bugs_on is already set to this */
    const char *python;               /* --python as typed, or null */
    const struct sr_layout *layout;   /* what it names, or null */
    const char *unwinder;             /* --unwinder as typed, or null */
    const struct sr_adapter *adapter; /* what it names, or the default; null unless it is taken */
    const char *out;                  /* --out */
    const char *sysroot, *error;      /* --sysroot and --error, or null */
    const char *sanitizer;            /* "address", "none", "thread" or "memory" */
    bool names_sanitizer;             /* so that is not merely the default */
    bool strict, json;
};

enum { SR_ANY_NUMBER = INT_MAX };

struct sr_command {
    const char *name;
    const char *summary;             /* one sentence, for the list of commands */
    const char *usage;               /* what follows the name, such as "FILE... [OPTION...]" */
    const char *details;             /* optional lines for --help, without a final newline */
    const char *example;             /* whole command lines, without a final newline */
    const struct sr_option *options; /* may be null */
    unsigned shared;                 /* sr_shared_option bits */
    int least_operands, most_operands;
    bool operands_end_options; /* the operands are another program's command line */
    enum sr_build_choice build;
    /* Returns the exit code. After a failure, that is `return sr_print_error(&error)`. */
    enum sr_exit (*run)(const struct sr_invocation *invocation);
};

#endif
