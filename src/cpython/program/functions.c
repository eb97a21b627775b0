#include "cpython/program/functions.h"

#include <string.h>

#include "base/random.h"

/* A function's distinct bodies. Only the frames of one repeated step are ever alike. */
struct variants {
    SR_ARRAY(uint32_t) bodies; /* the first of each */
    SR_ARRAY(uint32_t) turns;  /* for each of the function's bodies, a position in those */
};

struct function_writer {
    struct sr_outline *outline;
    const struct sr_actions *actions;
    const struct sr_pauses *pauses;
    int32_t line; /* the next */
    struct sr_text *text;
};

static uint64_t hash_body(const struct sr_outline *outline, const struct sr_actions *actions,
                          uint32_t body) {
    uint64_t hash = 0;
    for (uint32_t i = outline->bodies.items[body].first; i != SR_NO_INDEX;
         i = outline->statements.items[i].next) {
        const struct sr_statement *statement = &outline->statements.items[i];
        hash = sr_hash(hash + (statement->catches != NULL), statement->text.bytes,
                       statement->text.length);
        if (statement->action == SR_NO_INDEX)
            continue;
        /* A pause may come before the first statement of a step, and no other may share that. */
        const struct sr_statement *before = statement;
        while (before > outline->statements.items && (--before)->action == SR_NO_INDEX)
            continue;
        uint32_t step = actions->items[statement->action].step;
        bool repeats = before->action != SR_NO_INDEX && actions->items[before->action].step == step;
        hash = sr_mix(hash + 2 * (uint64_t)step + repeats);
    }
    return hash | 1;
}

static void find_variants(const struct sr_outline *outline, const struct sr_actions *actions,
                          const struct sr_function *function, struct variants *variants) {
    struct sr_address_map known = {0};
    for (size_t i = 0; i < function->bodies.count; i++) {
        uint64_t hash = hash_body(outline, actions, function->bodies.items[i]);
        if (sr_address_map_get(&known, hash) == 0) {
            *SR_PUSH(variants->bodies) = function->bodies.items[i];
            sr_address_map_put(&known, hash, variants->bodies.count);
        }
        *SR_PUSH(variants->turns) = (uint32_t)sr_address_map_get(&known, hash) - 1;
    }
    sr_address_map_release(&known);
}

static void end_line(struct function_writer *writer) {
    sr_text_append(writer->text, "\n", 1);
    writer->line++;
}

static void write_line(struct function_writer *writer, int depth, const char *line) {
    sr_text_printf(writer->text, "%*s%s", 4 * depth, "", line);
    end_line(writer);
}

static int compare_positions(const void *left, const void *right) {
    return (*(const uint32_t *)left > *(const uint32_t *)right) -
           (*(const uint32_t *)left < *(const uint32_t *)right);
}

static bool write_pause(struct function_writer *writer, uint32_t statement) {
    const struct sr_pauses *pauses = writer->pauses;
    if (pauses->count == 0 || bsearch(&statement, pauses->items, pauses->count, sizeof statement,
                                      compare_positions) == NULL)
        return false;
    const struct sr_action *action =
        &writer->actions->items[writer->outline->statements.items[statement].action];
    if (action->activation == 0)
        sr_text_printf(writer->text, "wake[0](); yield wait[%u]", action->thread);
    else
        sr_text_printf(writer->text, "wake[0](); wait[%u]()", action->thread);
    return true;
}

/* A loop cannot follow anything on its line, so it takes two, and a pause has the first. */
static void write_one_statement(struct function_writer *writer, uint32_t index, int depth) {
    struct sr_statement *statement = &writer->outline->statements.items[index];
    const char *text = statement->text.bytes;
    if (strstr(text, "for ") != NULL) {
        if (statement->catches != NULL)
            write_line(writer, depth, "try:");
        int inner = 4 * (depth + (statement->catches != NULL));
        sr_text_printf(writer->text, "%*s", inner, "");
        if (!write_pause(writer, index))
            writer->text->length -= (size_t)inner;
        end_line(writer);
        sr_text_printf(writer->text, "%*s", inner, "");
    } else {
        sr_text_printf(writer->text, "%*s%s", 4 * depth, "",
                       statement->catches != NULL ? "try: " : "");
        if (write_pause(writer, index))
            sr_text_printf(writer->text, "; ");
    }
    statement->line = writer->line;
    write_line(writer, 0, text);
    if (statement->catches != NULL) {
        sr_text_printf(writer->text, "%*sexcept %s: pass", 4 * depth, "", statement->catches);
        end_line(writer);
    }
}

/* Returns whether it yields. */
static bool write_body(struct function_writer *writer, uint32_t body, int depth) {
    const struct sr_statement *statements = writer->outline->statements.items;
    uint32_t first = writer->outline->bodies.items[body].first;
    bool yields = false;
    for (uint32_t i = first; i != SR_NO_INDEX; i = statements[i].next) {
        write_one_statement(writer, i, depth);
        yields |= strstr(statements[i].text.bytes, "yield") != NULL;
    }
    return yields;
}

/* Gives every body the lines of the one that was written for it, as its own code counts them. */
static void spread_lines(struct sr_outline *outline, const struct sr_function *function,
                         const struct variants *variants, int32_t def_line) {
    struct sr_statement *statements = outline->statements.items;
    for (size_t i = variants->turns.count; i-- > 0 && variants->bodies.count > 0;) {
        const struct sr_body *body = &outline->bodies.items[function->bodies.items[i]];
        int32_t first_line = outline->lives.items[body->life].first_line;
        uint32_t written =
            outline->bodies.items[variants->bodies.items[variants->turns.items[i]]].first;
        for (uint32_t own = body->first; own != SR_NO_INDEX; own = statements[own].next) {
            statements[own].line =
                statements[written].line + (first_line == 0 ? 0 : first_line - def_line);
            written = statements[written].next;
        }
    }
}

static void write_function(struct function_writer *writer, const struct sr_function *function) {
    struct variants variants = {0};
    uint32_t code = function->code;
    bool awaits = code >= SR_FIRST_COROUTINE && code < SR_CODES, yields = false;
    bool must_yield = code == SR_BASE_CODE || code == SR_CODES - 1 ||
                      (code >= SR_FUNCTIONS && code < SR_FIRST_COROUTINE);
    find_variants(writer->outline, writer->actions, function, &variants);
    end_line(writer);
    int32_t def_line = writer->line;
    sr_text_printf(writer->text, "%sdef %s(%s):", awaits ? "async " : "", function->name,
                   writer->outline->uses[code].takes_argument ? "arg" : "");
    end_line(writer);
    if (code < SR_FUNCTIONS && code % 2 == 1)
        write_line(writer, 1, "if False: cell = lambda: cell  # so that it starts with MAKE_CELL");
    if (variants.bodies.count > 1) {
        sr_text_printf(writer->text, "    match next(%s_turns):", function->name);
        end_line(writer);
    }
    for (size_t i = 0; i < variants.bodies.count; i++) {
        if (variants.bodies.count > 1) {
            sr_text_printf(writer->text, "        case %zu:", i + 1);
            end_line(writer);
        }
        yields |= write_body(writer, variants.bodies.items[i], variants.bodies.count > 1 ? 3 : 1);
    }
    if (must_yield && !yields)
        write_line(writer, 1, "return; yield  # so that it is a generator");
    else if (variants.bodies.count == 0)
        write_line(writer, 1, "pass");
    spread_lines(writer->outline, function, &variants, def_line);
    SR_RELEASE(variants.bodies);
    SR_RELEASE(variants.turns);
}

void sr_write_functions(struct sr_outline *outline, const struct sr_actions *actions,
                        const struct sr_pauses *pauses, int32_t line, struct sr_text *text) {
    struct function_writer writer = {outline, actions, pauses, line, text};
    for (size_t i = 0; i < outline->functions.count; i++)
        write_function(&writer, &outline->functions.items[i]);
}

static void write_turns(const struct variants *variants, const char *name, struct sr_text *text) {
    const uint32_t *turns = variants->turns.items;
    sr_text_printf(text, "%s_turns = cycle([", name);
    for (size_t i = 0, run; i < variants->turns.count; i += run) {
        for (run = 1; i + run < variants->turns.count && turns[i + run] == turns[i];)
            run++;
        if (run > 1)
            sr_text_printf(text, "%s*[%u] * %zu", i > 0 ? ", " : "", turns[i] + 1, run);
        else
            sr_text_printf(text, "%s%u", i > 0 ? ", " : "", turns[i] + 1);
    }
    sr_text_printf(text, "])\n");
}

static void write_longest(const struct sr_outline *outline, struct sr_text *text) {
    const char *opening = "LONGEST = max(len(function.__code__.co_code) for function in [";
    for (size_t i = 0; i < outline->functions.count; i++) {
        if (!outline->uses[outline->functions.items[i].code].is_fresh)
            continue;
        sr_text_printf(text, "%s%s", opening, outline->functions.items[i].name);
        opening = ", ";
    }
    sr_text_printf(text, "%s", *opening == ',' ? "])\n" : "");
}

void sr_write_function_setup(const struct sr_outline *outline, const struct sr_actions *actions,
                             struct sr_text *text) {
    for (size_t i = 0; i < outline->functions.count; i++) {
        const struct sr_function *function = &outline->functions.items[i];
        const struct sr_code_use *use = &outline->uses[function->code];
        const char *name = function->name;
        struct variants variants = {0};
        find_variants(outline, actions, function, &variants);
        if (variants.bodies.count > 1)
            write_turns(&variants, name, text);
        if (use->make.length > 0)
            sr_text_printf(text, "%s = make(%s, %s)\n", name, name, use->make.bytes);
        if (use->is_initializer)
            sr_text_printf(text, "class New_%s: __init__ = %s\n", name, name);
        if (function->code == SR_LOOP_CODE)
            sr_text_printf(text, "Loop._run_once = staticmethod(%s)\n", name);
        SR_RELEASE(variants.bodies);
        SR_RELEASE(variants.turns);
    }
    if (outline->needs & SR_NEEDS_PADDING)
        write_longest(outline, text);
}
