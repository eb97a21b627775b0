/* How to run a profiler: the content of a `.profiler` file. docs/profilers.md is the reference. */
#ifndef SR_UNWINDERS_PROFILERS_TEMPLATE_H
#define SR_UNWINDERS_PROFILERS_TEMPLATE_H

#include <stackrace/adapter.h>

#include "base/process.h"
#include "unwinders/profilers/output.h"

/* What ends one sample and starts the next. */
enum sr_pace {
    SR_PACE_ONCE,       /* it takes one sample and exits */
    SR_PACE_SLEEP,      /* it sleeps between samples */
    SR_PACE_REQUEST,    /* it answers each line of its input with a line */
    SR_PACE_UNTIL_EXIT, /* it opens /proc/PID/task for each, and prints when the target has ended */
};

/* What it does between attaching and its first sample. Earlier reads are not the sample's. */
enum sr_attach_evidence {
    SR_ATTACHED_AT_START,
    SR_ATTACHED_AT_TASK_LIST,        /* it opens /proc/PID/task */
    SR_ATTACHED_AT_OUTPUT,           /* it prints something */
    SR_ATTACHED_AT_SECOND_TASK_LIST, /* the first is for a trial sample */
};

/* It owns its strings. Those that a file leaves out are null or empty. */
struct sr_template {
    char *name;
    char *builds;
    char *install; /* the cure when it is missing */
    char *program; /* for {program}, so that another build can take its place */
    struct sr_words command;
    struct sr_words live_command;    /* what a person would type in its place */
    struct sr_words environment;     /* each is NAME=VALUE */
    struct sr_words needs;           /* programs that the command runs, besides its first word */
    struct sr_words version_command; /* prints its version */
    enum sr_pace pace;
    enum sr_attach_evidence attach_evidence;
    enum sr_output_format format;
    struct sr_dialect dialect;
    struct sr_promise promises[SR_MAX_PROMISES];
};

/* Both fill *template, which must be released even after a failure. */
bool sr_template_parse(struct sr_slice text, const char *source, struct sr_template *template,
                       struct sr_error *error);
/* From a command alone, with every other setting at its default. */
bool sr_template_of_command(const char *command, struct sr_template *template,
                            struct sr_error *error);
/* A file of src/unwinders/profilers/builtin, by its name in any letter case. False leaves *template
 * empty. */
bool sr_template_find_builtin(struct sr_slice name, struct sr_template *template);
/* Replaces {program} in its commands, if it has a program. */
void sr_template_fill_program(struct sr_template *template);
/* Appends a space and a name for each built-in one. */
void sr_template_list_builtins(struct sr_text *names);
void sr_template_release(struct sr_template *template);

struct sr_placeholder {
    const char *name; /* with its braces */
    const char *value;
};

/* Appends each of `words` to *filled, with its placeholders replaced. */
void sr_words_fill(const struct sr_words *words, const struct sr_placeholder *placeholders,
                   size_t count, struct sr_words *filled);
bool sr_words_mention(const struct sr_words *words, const char *placeholder);

#endif
