#include "unwinders/profilers/template.h"

#include <string.h>

#include "base/format_line.h"
#include "engine/oracle/oracle.h"

enum { FORMAT_VERSION = 1 };

static const char *const builtin_texts[] = {
#include "builtin_profilers.inc"
};

/* In the order of their enums. */
static const char *const pace_names[] = {"once", "sleep", "request", "until-exit"};
static const char *const attach_evidence_names[] = {"start", "task-list", "output",
                                                    "second-task-list"};
static const char *const format_names[] = {"json", "py-spy", "austin", "pystack", "py-spy-record"};
/* In the order of the sr_omission bits. */
static const char *const omission_names[] = {"native",        "lines",           "qualifiers",
                                             "idle-threads",  "subinterpreters", "threads",
                                             "running-tasks", "other-stacks"};
/* In the order of the sr_extra bits. */
static const char *const extra_names[] = {"tasks", "greenlets", "parents"};

bool sr_words_mention(const struct sr_words *words, const char *placeholder) {
    for (size_t i = 0; i < words->count; i++)
        if (strstr(words->items[i], placeholder) != NULL)
            return true;
    return false;
}

static const struct sr_placeholder *
find_placeholder(const char *text, const struct sr_placeholder *placeholders, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strncmp(text, placeholders[i].name, strlen(placeholders[i].name)) == 0)
            return &placeholders[i];
    return NULL;
}

void sr_words_fill(const struct sr_words *words, const struct sr_placeholder *placeholders,
                   size_t count, struct sr_words *filled) {
    struct sr_text word = {0};
    for (size_t i = 0; i < words->count; i++) {
        sr_text_clear(&word);
        for (const char *next = words->items[i]; *next != '\0';) {
            const struct sr_placeholder *found = find_placeholder(next, placeholders, count);
            if (found != NULL)
                sr_text_append(&word, found->value, strlen(found->value));
            else
                sr_text_append(&word, next, 1);
            next += found != NULL ? strlen(found->name) : 1;
        }
        sr_words_add(filled, sr_text_string(&word));
    }
    sr_text_release(&word);
}

/* Splits at blanks. Single or double quotes keep blanks, and nothing else is special. */
static bool split_words(struct sr_slice text, struct sr_words *words, struct sr_error *error) {
    struct sr_text word = {0};
    bool in_word = false;
    char quote = '\0';
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];
        bool blank = quote == '\0' && (byte == ' ' || byte == '\t');
        if (blank && in_word) {
            sr_words_add(words, sr_text_string(&word));
            sr_text_clear(&word);
        } else if (quote != '\0' && byte == quote) {
            quote = '\0';
        } else if (quote == '\0' && (byte == '"' || byte == '\'')) {
            quote = byte;
        } else if (!blank) {
            sr_text_append(&word, &byte, 1);
        }
        in_word = !blank;
    }
    if (in_word)
        sr_words_add(words, sr_text_string(&word));
    sr_text_release(&word);
    return quote == '\0' || sr_fail(error, "a %c is not closed", quote);
}

static bool set_words(struct sr_words *words, struct sr_slice value, struct sr_error *error) {
    sr_words_release(words);
    return split_words(value, words, error);
}

static bool set_command(struct sr_template *template, struct sr_slice value,
                        struct sr_error *error) {
    sr_words_release(&template->live_command); /* which `like` brought for another command */
    if (!set_words(&template->command, value, error))
        return false;
    return sr_words_mention(&template->command, "{pid}") ||
           sr_fail(error, "the command must say {pid} where the target's process id goes");
}

static bool add_environment(struct sr_words *environment, struct sr_slice value,
                            struct sr_error *error) {
    if (!split_words(value, environment, error))
        return false;
    for (size_t i = 0; i < environment->count; i++) {
        const char *word = environment->items[i];
        if (strchr(word, '=') == NULL || word[0] == '=')
            return sr_fail(error, "'%.80s' should be NAME=VALUE", word);
    }
    return true;
}

static bool set_text(char **text, struct sr_slice value) {
    free(*text);
    *text = sr_slice_copy(value);
    return true;
}

static bool set_program(struct sr_template *template, struct sr_slice value,
                        struct sr_error *error) {
    struct sr_words words = {0};
    bool valid =
        split_words(value, &words, error) &&
        (words.count == 1 || sr_fail(error, "a program is one word: put quotes around it")) &&
        set_text(&template->program, sr_slice_of(words.items[0]));
    sr_words_release(&words);
    return valid;
}

static bool set_number(uint32_t *number, struct sr_slice value, struct sr_error *error) {
    uint64_t wide = 0;
    if (!sr_slice_number(value, &wide) || wide > UINT32_MAX)
        return sr_fail(error, "'%.*s' should be a number from 0 to %u", SR_SLICE_ARGS(value),
                       UINT32_MAX);
    *number = (uint32_t)wide;
    return true;
}

static bool choose(struct sr_slice word, const char *const *names, size_t count, unsigned *choice,
                   struct sr_error *error) {
    for (*choice = 0; *choice < count; ++*choice)
        if (sr_slice_is(word, names[*choice]))
            return true;
    struct sr_text known = {0};
    for (size_t i = 0; i < count; i++)
        sr_text_printf(&known, " %s", names[i]);
    sr_fail(error, "unknown word '%.*s': choose from%s", SR_SLICE_ARGS(word),
            sr_text_string(&known));
    sr_text_release(&known);
    return false;
}

static bool add_bits(uint32_t *bits, struct sr_slice value, const char *const *names, size_t count,
                     struct sr_error *error) {
    for (struct sr_slice word; (word = sr_slice_word(&value)).length > 0;) {
        unsigned bit = 0;
        if (!choose(word, names, count, &bit, error))
            return false;
        *bits |= 1U << bit;
    }
    return true;
}

static bool add_promise(struct sr_template *template, struct sr_slice value,
                        struct sr_error *error) {
    for (size_t i = 0; i < SR_MAX_PROMISES; i++) {
        struct sr_promise *promise = &template->promises[i];
        if (promise->advances == 0 && promise->verdicts == 0)
            return set_number(&promise->advances, sr_slice_word(&value), error) &&
                   add_bits(&promise->verdicts, value, sr_verdict_names, SR_VERDICT_COUNT, error);
    }
    return sr_fail(error, "there may be at most %d promises", SR_MAX_PROMISES);
}

/* The settings that name one of a few words. Any other key is unknown. */
static bool apply_choice(struct sr_template *template, struct sr_slice key, struct sr_slice value,
                         struct sr_error *error) {
    unsigned choice = 0;
    bool valid = false;
    if (sr_slice_is(key, "samples")) {
        valid = choose(value, pace_names, SR_COUNT_OF(pace_names), &choice, error);
        template->pace = choice;
    } else if (sr_slice_is(key, "attached")) {
        valid = choose(value, attach_evidence_names, SR_COUNT_OF(attach_evidence_names), &choice,
                       error);
        template->attach_evidence = choice;
    } else if (sr_slice_is(key, "output")) {
        valid = choose(value, format_names, SR_COUNT_OF(format_names), &choice, error);
        template->format = choice;
    } else {
        sr_fail(error, "unknown setting '%.*s': see docs/profilers.md", SR_SLICE_ARGS(key));
    }
    return valid;
}

static bool start_from_builtin(struct sr_template *template, struct sr_slice name, bool first,
                               struct sr_error *error) {
    if (!first)
        return sr_fail(error, "'like' must be the first setting");
    return sr_template_find_builtin(name, template) ||
           sr_fail(error, "there is no built-in profiler '%.*s'", SR_SLICE_ARGS(name));
}

static bool apply_setting(struct sr_template *template, struct sr_slice line, bool first,
                          struct sr_error *error) {
    if (memchr(line.bytes, '\0', line.length) != NULL)
        return sr_fail(error, "this is not text");
    struct sr_slice key = sr_slice_word(&line);
    struct sr_slice value = sr_slice_trim(line);
    if (value.length == 0)
        return sr_fail(error, "'%.*s' needs a value", SR_SLICE_ARGS(key));
    if (sr_slice_is(key, "like"))
        return start_from_builtin(template, value, first, error);
    if (sr_slice_is(key, "name"))
        return set_text(&template->name, value);
    if (sr_slice_is(key, "builds"))
        return set_text(&template->builds, value);
    if (sr_slice_is(key, "install"))
        return set_text(&template->install, value);
    if (sr_slice_is(key, "program"))
        return set_program(template, value, error);
    if (sr_slice_is(key, "live"))
        return set_words(&template->live_command, value, error);
    if (sr_slice_is(key, "command"))
        return set_command(template, value, error);
    if (sr_slice_is(key, "environment"))
        return add_environment(&template->environment, value, error);
    if (sr_slice_is(key, "needs"))
        return split_words(value, &template->needs, error);
    if (sr_slice_is(key, "version"))
        return set_words(&template->version_command, value, error);
    if (sr_slice_is(key, "omits"))
        return add_bits(&template->dialect.omits, value, omission_names,
                        SR_COUNT_OF(omission_names), error);
    if (sr_slice_is(key, "shows"))
        return add_bits(&template->dialect.shows, value, extra_names, SR_COUNT_OF(extra_names),
                        error);
    if (sr_slice_is(key, "max-frames"))
        return set_number(&template->dialect.max_frames, value, error);
    if (sr_slice_is(key, "max-string"))
        return set_number(&template->dialect.max_string, value, error);
    if (sr_slice_is(key, "promise"))
        return add_promise(template, value, error);
    return apply_choice(template, key, value, error);
}

static void name_after_program(struct sr_template *template) {
    const char *program =
        template->program != NULL ? template->program : template->command.items[0];
    const char *slash = strrchr(program, '/');
    template->name = sr_strdup(slash != NULL ? slash + 1 : program);
}

bool sr_template_parse(struct sr_slice text, const char *source, struct sr_template *template,
                       struct sr_error *error) {
    *template = (struct sr_template){0};
    struct sr_lines lines = sr_lines_of(text);
    struct sr_slice line = sr_slice_of("");
    struct sr_error cause = {0};
    if (sr_format_line_take(&lines, "profiler", FORMAT_VERSION, source, error) == 0)
        return false;
    bool valid = true;
    for (bool first = true; valid && sr_lines_next_content(&lines, &line); first = false)
        valid = apply_setting(template, line, first, &cause);
    if (valid && template->command.count == 0)
        valid = sr_fail(&cause, "there is no 'command' line");
    if (valid && template->program == NULL && sr_words_mention(&template->command, "{program}"))
        valid = sr_fail(&cause, "the command says {program}, and there is no 'program' line");
    if (!valid)
        return sr_fail_at(error, source, SR_MAX(lines.number, 1), "%s", cause.text);
    if (template->name == NULL)
        name_after_program(template);
    return true;
}

bool sr_template_of_command(const char *command, struct sr_template *template,
                            struct sr_error *error) {
    *template = (struct sr_template){0};
    if (!set_command(template, sr_slice_of(command), error))
        return false;
    name_after_program(template);
    return true;
}

/* Without parsing it, which for one that is `like` another would come back here. */
static struct sr_slice find_builtin_name(size_t index) {
    struct sr_lines lines = sr_lines_of(sr_slice_of(builtin_texts[index]));
    struct sr_slice line = sr_slice_of("");
    while (sr_lines_next_content(&lines, &line) && !sr_slice_is(sr_slice_word(&line), "name"))
        continue;
    return sr_slice_trim(line);
}

bool sr_template_find_builtin(struct sr_slice name, struct sr_template *template) {
    struct sr_error unused;
    for (size_t i = 0; i < SR_COUNT_OF(builtin_texts); i++) {
        struct sr_slice own = find_builtin_name(i);
        if (own.length == name.length && strncasecmp(own.bytes, name.bytes, name.length) == 0)
            return sr_template_parse(sr_slice_of(builtin_texts[i]), "built-in", template, &unused);
    }
    return false;
}

void sr_template_list_builtins(struct sr_text *names) {
    for (size_t i = 0; i < SR_COUNT_OF(builtin_texts); i++)
        sr_text_printf(names, " %.*s", SR_SLICE_ARGS(find_builtin_name(i)));
}

void sr_template_fill_program(struct sr_template *template) {
    struct sr_words *const lists[] = {&template->command, &template->live_command,
                                      &template->version_command};
    for (size_t i = 0; i < SR_COUNT_OF(lists) && template->program != NULL; i++) {
        struct sr_words filled = {0};
        sr_words_fill(lists[i], &(struct sr_placeholder){"{program}", template->program}, 1,
                      &filled);
        sr_words_release(lists[i]);
        *lists[i] = filled;
    }
}

void sr_template_release(struct sr_template *template) {
    free(template->name);
    free(template->builds);
    free(template->install);
    free(template->program);
    sr_words_release(&template->live_command);
    sr_words_release(&template->command);
    sr_words_release(&template->environment);
    sr_words_release(&template->needs);
    sr_words_release(&template->version_command);
    *template = (struct sr_template){0};
}
