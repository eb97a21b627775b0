#include "run/identity/accepted.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/format_line.h"
#include "base/paths.h"
#include "engine/case/text.h"

struct parser {
    struct sr_lines lines;
    const char *source;
    struct sr_error *error;
};

static bool refuse(const struct parser *parser, const char *cause, struct sr_slice found) {
    return sr_fail_at(parser->error, parser->source, SR_MAX(parser->lines.number, 1U),
                      "%s, not '%.*s'", cause, SR_SLICE_ARGS(found));
}

/* Copies the words with one space between each two. False if they do not fit. */
static bool copy_words(char *copy, size_t size, struct sr_slice text) {
    size_t length = 0;
    copy[0] = '\0';
    for (struct sr_slice word; length < size && (word = sr_slice_word(&text)).length > 0;)
        length += (size_t)snprintf(copy + length, size - length, "%s%.*s", length > 0 ? " " : "",
                                   (int)word.length, word.bytes);
    return length < size;
}

static bool parse_qualifier(const struct parser *parser, struct sr_slice word,
                            struct sr_acceptance *entry) {
    struct sr_slice value = word;
    struct sr_slice key = sr_slice_split(&value, '=');
    const struct {
        const char *key;
        char *text;
        size_t size;
    } words[] = {{"python", entry->python.text, sizeof entry->python.text},
                 {"case", entry->case_pattern, sizeof entry->case_pattern},
                 {"with", entry->with, sizeof entry->with},
                 {"in", entry->cause.function, sizeof entry->cause.function},
                 {"field", entry->cause.field, sizeof entry->cause.field}};
    if (value.length > 0 && sr_slice_is(key, "steps"))
        return sr_pattern_parse(value, &entry->cause.steps, &word) ||
               refuse(parser, "expected a step such as call, sample.stores or code.text=latin1",
                      word);
    for (size_t i = 0; i < SR_COUNT_OF(words); i++)
        if (value.length > 0 && sr_slice_is(key, words[i].key) &&
            copy_words(words[i].text, words[i].size, value))
            return true;
    return refuse(parser,
                  "expected python=BUILD, case=PATTERN, with=WORD, steps=, in=, field= or a colon",
                  word);
}

/* Up to the first colon that is no part of a name such as Frame::read. */
static struct sr_slice take_head(struct sr_slice *rest) {
    struct sr_slice head = sr_slice_split(rest, ':');
    while (rest->length > 0 && rest->bytes[0] == ':' &&
           memchr(head.bytes, '=', head.length) != NULL) {
        sr_slice_split(rest, ':');
        head.length += strlen("::") + sr_slice_split(rest, ':').length;
    }
    return head;
}

static bool parse_entry(const struct parser *parser, struct sr_slice line,
                        struct sr_acceptance *entry) {
    struct sr_slice why = line;
    struct sr_slice reason = sr_slice_split(&why, '#');
    struct sr_slice head = take_head(&reason);
    struct sr_slice verdict = sr_slice_word(&head);
    *entry = (struct sr_acceptance){.line = parser->lines.number};
    while (!sr_slice_is(verdict, sr_verdict_names[entry->cause.identity.verdict]))
        if (++entry->cause.identity.verdict == SR_VERDICT_COUNT)
            return refuse(parser, "expected a verdict such as 'torn'", verdict);
    for (struct sr_slice word; (word = sr_slice_word(&head)).length > 0;)
        if (!parse_qualifier(parser, word, entry))
            return false;
    if (!copy_words(entry->cause.identity.reason, sizeof entry->cause.identity.reason, reason) ||
        entry->cause.identity.reason[0] == '\0')
        return refuse(parser, "expected 'VERDICT: REASON', as the finding has them", line);
    copy_words(entry->why, sizeof entry->why, why);
    return entry->why[0] != '\0' || sr_fail_at(parser->error, parser->source, entry->line,
                                               "say why this is accepted, after a '#'");
}

bool sr_accepted_parse(struct sr_slice text, const char *source, struct sr_accepted *accepted,
                       struct sr_error *error) {
    struct parser parser = {sr_lines_of(text), source, error};
    accepted->entries.count = 0;
    if (sr_format_line_take(&parser.lines, "accepted", 1, source, error) == 0)
        return false;
    for (struct sr_slice line; sr_lines_next(&parser.lines, &line);) {
        line = sr_slice_trim(line);
        if (line.length > 0 && line.bytes[0] != '#' &&
            !parse_entry(&parser, line, SR_PUSH(accepted->entries)))
            return false;
    }
    return true;
}

bool sr_accepted_load(const char *path, struct sr_accepted *accepted, struct sr_error *error) {
    struct sr_text text = {0};
    bool loaded = sr_file_read_text(path, SR_ACCEPTED_FILE_LIMIT, &text, error) &&
                  sr_accepted_parse(sr_text_slice(&text), path, accepted, error);
    sr_text_release(&text);
    return loaded;
}

static bool matches_any(const struct sr_acceptance *entry, struct sr_slice word) {
    char glob[sizeof entry->with], text[sizeof entry->with];
    copy_words(text, sizeof text, word);
    for (struct sr_slice globs = sr_slice_of(entry->with); globs.length > 0;) {
        copy_words(glob, sizeof glob, sr_slice_split(&globs, '|'));
        if (fnmatch(glob, text, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

static bool has_named_step(const struct sr_acceptance *entry, const struct sr_case *test_case) {
    struct sr_text step = {0};
    bool found = false;
    for (size_t i = 0; i < test_case->steps.count && !found; i++) {
        sr_text_clear(&step);
        sr_step_write(&step, &test_case->steps.items[i]);
        for (struct sr_slice rest = sr_text_slice(&step); rest.length > 0 && !found;)
            found = matches_any(entry, sr_slice_word(&rest));
    }
    sr_text_release(&step);
    return found;
}

/* A reason alone covers it with any detail. */
static bool covers_reason(const struct sr_acceptance *entry, const struct sr_identity *identity) {
    size_t length = strlen(entry->cause.identity.reason);
    const char *rest = identity->reason + length;
    if (sr_identity_is_stored_as(identity, &entry->cause.identity))
        return true;
    return strncasecmp(entry->cause.identity.reason, identity->reason, length) == 0 &&
           (rest[0] == '\0' || (identity->verdict != SR_CRASH && strncmp(rest, " (", 2) == 0));
}

static bool applies(const struct sr_acceptance *entry, struct sr_build_name python,
                    const char *case_path, const struct sr_case *test_case) {
    if (entry->python.text[0] != '\0' && strcasecmp(entry->python.text, python.text) != 0)
        return false;
    if (entry->case_pattern[0] != '\0' &&
        (case_path == NULL ||
         fnmatch(entry->case_pattern, sr_path_name(case_path), FNM_CASEFOLD) != 0))
        return false;
    return entry->with[0] == '\0' || (test_case != NULL && has_named_step(entry, test_case));
}

const struct sr_acceptance *sr_accepted_find(struct sr_accepted *accepted,
                                             const struct sr_identity *identity,
                                             struct sr_build_name python, const char *case_path,
                                             const struct sr_case *test_case) {
    static const struct sr_case no_steps;
    for (size_t i = 0; accepted != NULL && i < accepted->entries.count; i++) {
        struct sr_acceptance *entry = &accepted->entries.items[i];
        if (entry->cause.identity.verdict == identity->verdict && covers_reason(entry, identity) &&
            sr_pattern_matches(&entry->cause.steps, test_case != NULL ? test_case : &no_steps) &&
            applies(entry, python, case_path, test_case)) {
            entry->used = true;
            return entry;
        }
    }
    return NULL;
}

const struct sr_acceptance *sr_accepted_find_cause(struct sr_accepted *accepted,
                                                   const struct sr_cause *cause,
                                                   struct sr_build_name python,
                                                   const char *case_path,
                                                   const struct sr_case *test_case) {
    for (size_t i = 0; accepted != NULL && i < accepted->entries.count; i++) {
        struct sr_acceptance *entry = &accepted->entries.items[i];
        bool covers = entry->cause.identity.verdict == cause->identity.verdict &&
                      covers_reason(entry, &cause->identity) &&
                      (sr_pattern_includes(&cause->steps, &entry->cause.steps) ||
                       (entry->cause.function[0] != '\0' && sr_cause_same(&entry->cause, cause)));
        if (covers && applies(entry, python, case_path, test_case)) {
            entry->used = true;
            return entry;
        }
    }
    return NULL;
}

const char *sr_accepted_words_of(enum sr_finding_class needs) {
    static const char *const words[SR_CLASS_COUNT] = {"", "fail|cut|kill", "poke|smash"};
    return words[needs];
}

void sr_accepted_write(struct sr_text *line, const struct sr_acceptance *entry) {
    const char *const words[][2] = {{"python", entry->python.text},
                                    {"case", entry->case_pattern},
                                    {"with", entry->with},
                                    {"in", entry->cause.function},
                                    {"field", entry->cause.field}};
    sr_text_printf(line, "%s", sr_verdict_names[entry->cause.identity.verdict]);
    for (size_t i = 0; i < SR_COUNT_OF(words); i++)
        if (words[i][1][0] != '\0')
            sr_text_printf(line, " %s=%s", words[i][0], words[i][1]);
    if (entry->cause.steps.count > 0)
        sr_text_printf(line, " steps=");
    sr_pattern_write(line, &entry->cause.steps);
    sr_text_printf(line, ": %s  #", entry->cause.identity.reason);
}

void sr_accepted_suggest(struct sr_text *line, const struct sr_identity *identity,
                         enum sr_finding_class needs, struct sr_build_name python,
                         const char *case_path) {
    struct sr_acceptance entry = {.cause.identity = *identity, .python = python};
    (void)snprintf(entry.with, sizeof entry.with, "%s", sr_accepted_words_of(needs));
    (void)snprintf(entry.case_pattern, sizeof entry.case_pattern, "%s",
                   case_path != NULL ? sr_path_name(case_path) : "");
    for (char *at = entry.case_pattern; *at != '\0'; at++)
        if (!isalnum((unsigned char)*at) && strchr("._-", *at) == NULL)
            *at = '?';
    sr_accepted_write(line, &entry);
}

void sr_accepted_release(struct sr_accepted *accepted) {
    SR_RELEASE(accepted->entries);
}
