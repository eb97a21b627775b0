#include "cli/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "bugs/bugs.h"
#include "cli/suggest.h"
#include "cli/unwinders.h"
#include "engine/runner/layout_file.h"
#include "layout/catalog.h"
#include "unwinders/profilers/profiler.h"

enum {
    MAX_OPTIONS = 40,
    FIRST_LONG_CODE = 256, /* above every short option's letter */
};

static struct sr_invocation shared;
static const char *bug_list;
static bool help;

/* In the order of the sr_shared_option bits. */
static const struct sr_option shared_options[] = {
    {"bug", "NAME", NULL, "Put a known bug back in the core. Repeat it, or give NAME,NAME.",
     .text = &bug_list},
    {"python", "BUILD", NULL, "A build such as 3.14t, or a layout file.", .text = &shared.python},
    {"unwinder", "NAME", NULL, "The unwinder under test.", .text = &shared.unwinder},
    {"strict", NULL, NULL, "Every verdict but exact and declined is a finding.",
     .flag = &shared.strict},
    {"out", "DIR", "findings", "Where findings are saved.", .text = &shared.out},
    {"json", NULL, NULL, "Print one JSON object on standard output.", .flag = &shared.json},
    {"sanitizer", "NAME", "address", "address (with UBSan), none, thread or memory.",
     .text = &shared.sanitizer},
    {"sysroot", "DIR", NULL, "Where the programs and libraries of a core or a log are now.",
     .text = &shared.sysroot},
    {"error", "TEXT", NULL, "A profiler's error message that has TEXT in it is a finding.",
     .text = &shared.error},
};

static const struct sr_option help_option = {
    .name = "help", .help = "Show this text.", .flag = &help, .letter = 'h'};

struct table {
    const struct sr_option *rows[MAX_OPTIONS];
    size_t count;
};

static struct table gather_options(const struct sr_command *command) {
    struct table table = {0};
    for (const struct sr_option *row = command->options; row != NULL && row->name != NULL; row++) {
        if (table.count + SR_COUNT_OF(shared_options) + 1 == MAX_OPTIONS)
            abort(); /* raise MAX_OPTIONS */
        table.rows[table.count++] = row;
    }
    for (size_t i = 0; i < SR_COUNT_OF(shared_options); i++)
        if (command->shared >> i & 1)
            table.rows[table.count++] = &shared_options[i];
    table.rows[table.count++] = &help_option;
    return table;
}

static bool add_bugs(const char *list, struct sr_error *error) {
    struct sr_slice name;
    if (sr_bugs_parse(list, &shared.bugs, &name))
        return true;
    struct sr_suggestion suggestion = {.typed = name};
    for (unsigned bug = 0; bug < SR_BUG_COUNT; bug++)
        sr_suggestion_consider(&suggestion, sr_bugs[bug].name);
    if (suggestion.best != NULL)
        return sr_fail(error, "unknown bug '%.*s': did you mean '%s'?", SR_SLICE_ARGS(name),
                       suggestion.best);
    return sr_fail(error, "unknown bug '%.*s': 'stackrace bugs' lists them", SR_SLICE_ARGS(name));
}

static bool store_number(const struct sr_option *option, const char *value,
                         struct sr_error *error) {
    uint64_t number = 0;
    if (value[0] != '-' && sr_slice_number(sr_slice_of(value), &number) &&
        number >= option->least && (option->most == 0 || number <= option->most)) {
        *option->number = number;
        return true;
    }
    if (option->most == 0)
        return sr_fail(error, "--%s takes a whole number from %" PRIu64 " up, not '%s'",
                       option->name, option->least, value);
    return sr_fail(error, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                   option->name, option->least, option->most, value);
}

static bool store_value(const struct sr_option *option, const char *value, struct sr_error *error) {
    if (option->flag != NULL) {
        *option->flag = true;
        return true;
    }
    if (value[0] == '\0')
        return sr_fail(error, "--%s needs a value: %s", option->name, option->value);
    if (option->number != NULL)
        return store_number(option, value, error);
    *option->text = value;
    shared.names_sanitizer |= option->text == &shared.sanitizer && value != option->fallback;
    return option->text != &bug_list || add_bugs(value, error);
}

static void note_given(const struct sr_option *option, const char *value) {
    struct sr_text word = {0};
    sr_text_printf(&word, "--%s", option->name);
    if (option->flag == NULL)
        sr_text_printf(&word, "=%s", value);
    sr_words_add(&shared.options, word.bytes);
    sr_text_release(&word);
}

/* `code` is what getopt_long gives for an option. Null if it is none of the table's. */
static const struct sr_option *find_option(const struct table *table, int code) {
    for (size_t i = 0; i < table->count; i++)
        if (code == FIRST_LONG_CODE + (int)i || (code != 0 && code == table->rows[i]->letter))
            return table->rows[i];
    return NULL;
}

/* Explains what getopt_long refused. `word` is the argument that it last passed. */
static bool refuse_option(const struct sr_command *command, const struct table *table,
                          const char *word, struct sr_error *error) {
    const struct sr_option *option = find_option(table, optopt);
    if (option != NULL && option->flag != NULL)
        return sr_fail(error, "--%s takes no value", option->name);
    if (option != NULL)
        return store_value(option, "", error);
    if (optopt != 0)
        return sr_fail(error, "%s has no option -%c: see 'stackrace %s --help'", command->name,
                       optopt, command->name);
    struct sr_slice rest = sr_slice_of(word + strspn(word, "-"));
    struct sr_suggestion suggestion = {.typed = sr_slice_split(&rest, '=')};
    for (size_t i = 0; i < table->count; i++)
        sr_suggestion_consider(&suggestion, table->rows[i]->name);
    if (suggestion.best != NULL)
        return sr_fail(error, "%s has no option %s: did you mean --%s?", command->name, word,
                       suggestion.best);
    return sr_fail(error, "%s has no option %s: see 'stackrace %s --help'", command->name, word,
                   command->name);
}

/* words[0] is the command's name. Moves the operands to the end, from words[optind]. */
static bool read_options(const struct sr_command *command, int count, char **words,
                         struct sr_error *error) {
    struct table table = gather_options(command);
    struct option longs[MAX_OPTIONS + 1] = {0};
    char letters[2 * MAX_OPTIONS + 2] = {0};
    size_t used = 0;
    if (command->operands_end_options)
        letters[used++] = '+';
    for (size_t i = 0; i < table.count; i++) {
        const struct sr_option *row = table.rows[i];
        longs[i] = (struct option){row->name, row->flag != NULL ? no_argument : required_argument,
                                   NULL, FIRST_LONG_CODE + (int)i};
        if (row->letter != '\0')
            letters[used++] = row->letter;
        if (row->letter != '\0' && row->flag == NULL)
            letters[used++] = ':';
        if (row->fallback != NULL && !store_value(row, row->fallback, error))
            return false;
    }
    opterr = 0;
    for (int code; !help && (code = getopt_long(count, words, letters, longs, NULL)) != -1;) {
        const struct sr_option *option = find_option(&table, code);
        if (option == NULL)
            return refuse_option(command, &table, words[optind - 1], error);
        if (!store_value(option, optarg, error))
            return false;
        note_given(option, optarg);
    }
    return true;
}

static bool check_sanitizer(struct sr_error *error) {
    static const char *const names[] = {"address", "none", "thread", "memory"};
    for (size_t i = 0; i < SR_COUNT_OF(names); i++) {
        if (shared.sanitizer == NULL || strcasecmp(shared.sanitizer, names[i]) == 0) {
            shared.sanitizer = names[i];
            return true;
        }
    }
    return sr_fail(error, "--sanitizer takes address, none, thread or memory, not '%s'",
                   shared.sanitizer);
}

static bool check_operands(const struct sr_command *command, struct sr_error *error) {
    if (shared.operand_count < command->least_operands)
        return sr_fail(error, "missing argument: the usage is 'stackrace %s %s'", command->name,
                       command->usage);
    if (shared.operand_count > command->most_operands)
        return sr_fail(error, "unexpected argument '%s': the usage is 'stackrace %s %s'",
                       shared.operands[command->most_operands], command->name, command->usage);
    return true;
}

bool sr_options_parse(const struct sr_command *command, int argc, char **argv,
                      struct sr_invocation *invocation, bool *wants_help, struct sr_error *error) {
    /* getopt_long reorders its array, and another build may need the original. */
    static char **words;
    words = (char **)sr_alloc((size_t)argc * sizeof *words);
    memcpy((void *)words, (void *)(argv + 1), (size_t)argc * sizeof *words);
    if (!read_options(command, argc - 1, words, error))
        return false;
    *wants_help = help;
    shared.program = argv[0];
    shared.argv = argv;
    shared.operands = words + optind;
    shared.operand_count = argc - 1 - optind;
    if (!help && (!check_sanitizer(error) || !check_operands(command, error)))
        return false;
    *invocation = shared;
    return true;
}

static const struct sr_layout *find_layout(const char *name, struct sr_error *error) {
    static struct sr_layout from_file;
    const struct sr_layout *layout = sr_layout_named(sr_slice_of(name));
    if (layout != NULL)
        return layout;
    if (strchr(name, '/') != NULL || access(name, F_OK) == 0)
        return sr_layout_load(name, &from_file, error) ? &from_file : NULL;
    struct sr_text builds = {0};
    for (size_t i = 0; i < sr_layout_main_count(); i++)
        sr_text_printf(&builds, " %s", sr_layout_series(sr_layout_main(i)).text);
    sr_fail(error, "--python '%s' is no file and none of%s: 'stackrace layout' makes a file", name,
            sr_text_string(&builds));
    sr_text_release(&builds);
    return NULL;
}

bool sr_options_resolve(const struct sr_command *command, struct sr_invocation *invocation,
                        struct sr_error *error) {
    sr_bugs_on = invocation->bugs;
    if (invocation->python != NULL) {
        invocation->layout = find_layout(invocation->python, error);
        if (invocation->layout == NULL)
            return false;
    }
    if ((command->shared & SR_TAKES_UNWINDER) == 0)
        return true;
    invocation->adapter = sr_find_unwinder(invocation->unwinder, error);
    /* So that a finding's replay command notices another release of the profiler. */
    if (invocation->adapter != NULL && invocation->adapter == sr_profiler_selected())
        invocation->unwinder = sr_profiler_exact_name();
    if (invocation->adapter != NULL && invocation->adapter != sr_profiler_selected() &&
        invocation->error != NULL)
        return sr_fail(error, "--error is for a released profiler: name one with --unwinder");
    return invocation->adapter != NULL &&
           sr_check_unwinder(invocation->adapter, invocation->layout, error);
}

void sr_options_describe(const struct sr_command *command, struct sr_text *text) {
    enum { HELP_COLUMN = 22 };
    struct table table = gather_options(command);
    for (size_t i = 0; i < table.count; i++) {
        const struct sr_option *row = table.rows[i];
        size_t start = text->length;
        sr_text_printf(text, "  ");
        if (row->letter != '\0')
            sr_text_printf(text, "-%c, ", row->letter);
        sr_text_printf(text, "--%s %s", row->name, row->value != NULL ? row->value : "");
        int padding = HELP_COLUMN - (int)(text->length - start);
        sr_text_printf(text, "%*s%s", SR_MAX(padding, 1), "", row->help);
        if (row->fallback != NULL)
            sr_text_printf(text, " Default: %s.", row->fallback);
        sr_text_printf(text, "\n");
    }
}
