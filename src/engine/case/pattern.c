#include "engine/case/pattern.h"

#include <string.h>

static bool is_key_among(const char *key, const char *const *keys) {
    while (*keys != NULL && strcmp(key, *keys) != 0)
        keys++;
    return *keys != NULL;
}

static bool has_term(const struct sr_pattern *pattern, struct sr_term term) {
    for (const struct sr_term *own = pattern->terms; own < pattern->terms + pattern->count; own++)
        if (own->op == term.op && own->operand == term.operand && own->word == term.word)
            return true;
    return false;
}

static void add_term(struct sr_pattern *pattern, struct sr_term term) {
    if (pattern->count < SR_PATTERN_TERMS && !has_term(pattern, term))
        pattern->terms[pattern->count++] = term;
}

static void add_operands(struct sr_pattern *pattern, const struct sr_step *step) {
    /* These only tell one object, or one read, from another. */
    static const char *const names[] = {"read", "of", "function", "task", NULL};
    static const char *const optional_names[] = {"finalizer", "method", "coroutine", NULL};
    const struct sr_op_info *op = &sr_ops[step->op];
    if (op->role == SR_ROLE_CORRUPTION || (step->op == SR_OP_LOOP && step->operands[0] != 0))
        add_term(pattern,
                 (struct sr_term){(uint8_t)step->op, 1, (uint16_t)(step->operands[0] + 1)});
    for (size_t i = op->names_subject;
         op->role != SR_ROLE_CORRUPTION && op->operands[i].key != NULL; i++) {
        const struct sr_operand_info *info = &op->operands[i];
        bool has_word = info->word != NULL && !is_key_among(info->key, optional_names);
        if (step->operands[i] != info->min && !is_key_among(info->key, names))
            add_term(pattern, (struct sr_term){(uint8_t)step->op, (uint8_t)(i + 1),
                                               has_word ? (uint16_t)(step->operands[i] + 1) : 0});
    }
}

struct sr_pattern sr_pattern_of(const struct sr_case *test_case) {
    struct sr_pattern pattern = {0};
    for (size_t i = 0; i < test_case->steps.count; i++) {
        add_term(&pattern, (struct sr_term){.op = (uint8_t)test_case->steps.items[i].op});
        add_operands(&pattern, &test_case->steps.items[i]);
    }
    return pattern;
}

static bool fits_step(struct sr_term term, const struct sr_step *step) {
    if (step->op != term.op || term.operand == 0)
        return step->op == term.op;
    uint64_t value = step->operands[term.operand - 1];
    return term.word != 0 ? value + 1 == term.word
                          : value != sr_ops[term.op].operands[term.operand - 1].min;
}

bool sr_pattern_matches(const struct sr_pattern *pattern, const struct sr_case *test_case) {
    for (size_t i = 0; i < pattern->count; i++) {
        size_t step = 0;
        while (step < test_case->steps.count &&
               !fits_step(pattern->terms[i], &test_case->steps.items[step]))
            step++;
        if (step == test_case->steps.count)
            return false;
    }
    return true;
}

bool sr_pattern_has(const struct sr_pattern *pattern, enum sr_op op) {
    return has_term(pattern, (struct sr_term){.op = (uint8_t)op});
}

bool sr_pattern_includes(const struct sr_pattern *whole, const struct sr_pattern *part) {
    for (size_t i = 0; i < part->count; i++)
        if (!has_term(whole, part->terms[i]))
            return false;
    return true;
}

/* An operation goes without saying beside one of its operands. */
static bool is_implied(const struct sr_pattern *pattern, struct sr_term term) {
    for (size_t i = 0; term.operand == 0 && i < pattern->count; i++)
        if (pattern->terms[i].op == term.op && pattern->terms[i].operand != 0)
            return true;
    return false;
}

void sr_pattern_write(struct sr_text *text, const struct sr_pattern *pattern) {
    size_t start = text->length;
    for (size_t i = 0; i < pattern->count; i++) {
        struct sr_term term = pattern->terms[i];
        const struct sr_op_info *op = &sr_ops[term.op];
        if (is_implied(pattern, term))
            continue;
        sr_text_printf(text, "%s%s", text->length > start ? "+" : "", op->name);
        if (term.operand != 0)
            sr_text_printf(text, ".%s", op->operands[term.operand - 1].key);
        if (term.word != 0)
            sr_text_printf(text, "=%s", op->operands[term.operand - 1].word(term.word - 1U));
    }
}

static bool parse_term(struct sr_slice text, struct sr_term *term) {
    struct sr_slice word = text, key = sr_slice_split(&word, '=');
    struct sr_slice name = sr_slice_split(&key, '.');
    *term = (struct sr_term){0};
    while (!sr_slice_is(name, sr_ops[term->op].name))
        if (++term->op == SR_OP_COUNT)
            return false;
    if (name.length == text.length)
        return true;
    const struct sr_operand_info *info = sr_ops[term->op].operands;
    for (term->operand = 1; info->key != NULL && !sr_slice_is(key, info->key); info++)
        term->operand++;
    if (info->key == NULL || word.length == 0)
        return info->key != NULL;
    for (uint64_t value = info->min; info->word != NULL && value <= info->max; value++)
        if (sr_slice_is(word, info->word(value)))
            term->word = (uint16_t)(value + 1);
    return term->word != 0;
}

bool sr_pattern_parse(struct sr_slice text, struct sr_pattern *pattern, struct sr_slice *wrong) {
    *pattern = (struct sr_pattern){0};
    while (text.length > 0) {
        struct sr_term term;
        *wrong = sr_slice_split(&text, '+');
        if (!parse_term(*wrong, &term))
            return false;
        add_term(pattern, (struct sr_term){.op = term.op});
        add_term(pattern, term);
        if (!has_term(pattern, term))
            return false;
    }
    return true;
}
