#include "cpython/program/program.h"

#include <ctype.h>
#include <string.h>

#include "cpython/model/model.h"
#include "cpython/program/functions.h"
#include "cpython/program/outliner.h"

static const char *const program_template[] = {
#include "program_template.inc"
};

/* Python's own limit is 1000 frames, and ours need a few. */
enum { COMMENT_LINES = 4, SHALLOW_BODIES = 200 };

enum program_manner { STAYS, LINGERS, RACES, IS_RECORDED };

struct program_writer {
    struct sr_program *program;
    enum program_manner manner;
    struct sr_slice comment; /* what has not been written */
    struct sr_pauses pauses;
    struct sr_text *text;
    size_t start; /* of the program in `text` */
};

bool sr_program_plan(struct sr_program *program, const struct sr_case *test_case,
                     const char *source, struct sr_error *error) {
    if (program->model == NULL)
        program->model = sr_model_new(&(struct sr_model_options){.actions = &program->actions});
    sr_model_run(program->model, test_case, &program->modelled);
    sr_outline_release(&program->outline);
    return sr_outline_make(&program->outline, test_case, &program->actions, source, error);
}

void sr_program_release(struct sr_program *program) {
    sr_model_free(program->model);
    sr_timeline_release(&program->modelled);
    SR_RELEASE(program->actions);
    sr_outline_release(&program->outline);
    program->model = NULL;
}

static bool takes_turns(const struct sr_outline *outline) {
    for (size_t i = 0; i < outline->functions.count; i++)
        if (outline->functions.items[i].bodies.count > 1)
            return true;
    return false;
}

/* Whether the template's lines under "?WORD" belong in this program. */
static bool is_wanted_part(const struct program_writer *writer, struct sr_slice word) {
    const struct sr_outline *outline = &writer->program->outline;
    unsigned needs = outline->needs;
    bool alone = writer->manner != IS_RECORDED;
    const struct {
        const char *word;
        bool wanted;
    } parts[] = {
        {"", true},
        {"tasks", needs & SR_NEEDS_TASKS},
        {"greenlets", needs & SR_NEEDS_GREENLETS},
        {"interpreters", needs & SR_NEEDS_INTERPRETERS},
        {"one-interpreter", !(needs & SR_NEEDS_INTERPRETERS)},
        {"names", needs & SR_NEEDS_NAMES},
        {"raises", needs & SR_NEEDS_RAISES},
        {"finalizers", needs & SR_NEEDS_FINALIZERS},
        {"delegates", needs & SR_NEEDS_DELEGATES},
        {"runs", needs & SR_NEEDS_RUNS},
        {"groups", needs & SR_NEEDS_GROUPS},
        {"texts", needs & SR_NEEDS_TEXTS},
        {"padding", needs & SR_NEEDS_PADDING},
        {"huge-numbers", needs & SR_NEEDS_HUGE_NUMBERS},
        {"collects", needs & SR_NEEDS_COLLECTS},
        {"cycles", needs & (SR_NEEDS_COLLECTS | SR_NEEDS_TASKS | SR_NEEDS_GREENLETS)},
        {"turns", takes_turns(outline)},
        {"deep", outline->bodies.count > SHALLOW_BODIES},
        {"pauses", writer->pauses.count > 0},
        {"recorded", !alone},
        {"stands-alone", alone},
        {"shows-tasks", alone && (needs & SR_NEEDS_TASKS)},
        {"reads-source", alone && (needs & SR_NEEDS_INTERPRETERS)},
        {"stays", writer->manner == STAYS},
        {"repeats", alone && writer->manner != STAYS},
    };
    for (size_t i = 0; i < SR_COUNT_OF(parts); i++)
        if (sr_slice_is(word, parts[i].word))
            return parts[i].wanted;
    abort();
}

static void write_comment_line(struct program_writer *writer) {
    struct sr_slice line = sr_slice_split(&writer->comment, '\n');
    sr_text_printf(writer->text, "%s", line.length > 0 ? "# " : "");
    sr_text_append_printable(writer->text, line);
}

static void list_bases(const struct program_writer *writer, const char *prefix) {
    const struct sr_outline *outline = &writer->program->outline;
    const char *separator = "";
    for (size_t i = 0; i < outline->functions.count; i++) {
        const char *name = outline->functions.items[i].name;
        if (strncmp(name, prefix, strlen(prefix)) != 0)
            continue;
        sr_text_printf(writer->text, "%s%s: %s", separator, name + strlen(prefix), name);
        separator = ", ";
    }
}

static void list_waiting_threads(const struct program_writer *writer, bool at_end) {
    const struct sr_program *program = writer->program;
    const char *separator = "";
    for (size_t i = at_end; i < (at_end ? program->outline.alive.count : writer->pauses.count);
         i++) {
        if (at_end && !program->outline.alive.items[i])
            continue;
        uint32_t thread = (uint32_t)i;
        if (!at_end)
            thread = program->actions
                         .items[program->outline.statements.items[writer->pauses.items[i]].action]
                         .thread;
        sr_text_printf(writer->text, "%s%u", separator, thread);
        separator = ", ";
    }
}

/* A call is specialised by its second run, and where nothing is inlined by its ninth. Starting a
 * subinterpreter takes too long to repeat. */
static unsigned count_laps(const struct sr_program *program) {
    if (program->outline.needs & SR_NEEDS_INTERPRETERS)
        return 0;
    return sr_layout_traits(&program->modelled.layout)->inlines_generators ? 3 : 10;
}

static int32_t count_lines(const struct program_writer *writer) {
    int32_t lines = 0;
    for (size_t i = writer->start; i < writer->text->length; i++)
        lines += writer->text->bytes[i] == '\n';
    return lines;
}

static void write_placeholder(struct program_writer *writer, struct sr_slice word) {
    struct sr_program *program = writer->program;
    struct sr_text *text = writer->text;
    unsigned needs = program->outline.needs;
    if (sr_slice_is(word, "SERIES")) {
        sr_text_printf(text, "%s", sr_layout_series(&program->modelled.layout).text);
    } else if (sr_slice_is(word, "COMMENT")) {
        for (int i = 0; i < COMMENT_LINES; i++) {
            sr_text_append(text, "\n", i > 0);
            write_comment_line(writer);
        }
    } else if (sr_slice_is(word, "FUNCTIONS")) {
        sr_write_functions(&program->outline, &program->actions, &writer->pauses,
                           count_lines(writer) + 1, text);
    } else if (sr_slice_is(word, "SETUP")) {
        sr_write_function_setup(&program->outline, &program->actions, text);
    } else if (sr_slice_is(word, "MAKE_OPTIONS")) {
        sr_text_printf(text, "%s", needs & SR_NEEDS_PADDING ? "size=0, lines=0, " : "");
    } else if (sr_slice_is(word, "GLOBALS")) {
        sr_text_printf(text, "%s%s%s%s", needs & SR_NEEDS_NAMES ? ", fresh, live" : "",
                       needs & SR_NEEDS_TASKS ? ", tasks, loops" : "",
                       needs & SR_NEEDS_GREENLETS ? ", greenlets, runs" : "",
                       needs & SR_NEEDS_COLLECTS ? ", freed, spare" : "");
    } else if (sr_slice_is(word, "THREADS") || sr_slice_is(word, "GREENLETS")) {
        list_bases(writer, sr_slice_is(word, "THREADS") ? "thread_" : "greenlet_");
    } else if (sr_slice_is(word, "ALIVE") || sr_slice_is(word, "PAUSES")) {
        list_waiting_threads(writer, sr_slice_is(word, "ALIVE"));
    } else if (sr_slice_is(word, "PIPES")) {
        sr_text_printf(text, "%zu", program->outline.alive.count);
    } else if (sr_slice_is(word, "PAUSE")) {
        sr_text_printf(text, "%s", writer->manner == LINGERS ? "partial(time.sleep, 0.01)" : "int");
    } else {
        sr_text_printf(text, "%u", count_laps(program));
    }
}

static void write_template_line(struct program_writer *writer, struct sr_slice line) {
    while (line.length > 0) {
        struct sr_slice plain = sr_slice_split(&line, '@'), word = {line.bytes, 0};
        sr_text_append(writer->text, plain.bytes, plain.length);
        while (word.length < line.length &&
               (isupper((unsigned char)line.bytes[word.length]) || line.bytes[word.length] == '_'))
            word.length++;
        if (word.length == 0)
            break;
        write_placeholder(writer, word);
        line = (struct sr_slice){line.bytes + word.length, line.length - word.length};
    }
    sr_text_append(writer->text, "\n", 1);
}

static void write_template(struct program_writer *writer) {
    struct sr_lines lines = sr_lines_of(sr_slice_of(program_template[0]));
    bool wanted = true;
    writer->start = writer->text->length;
    for (struct sr_slice line; sr_lines_next(&lines, &line);) {
        if (line.length > 0 && line.bytes[0] == '?')
            wanted = is_wanted_part(writer, (struct sr_slice){line.bytes + 1, line.length - 1});
        else if (wanted)
            write_template_line(writer, line);
    }
    while (writer->comment.length > 0) {
        write_comment_line(writer);
        sr_text_append(writer->text, "\n", 1);
    }
}

static enum program_manner choose_manner(const struct sr_case *test_case) {
    enum program_manner manner = STAYS, after_next_step = STAYS;
    for (size_t i = 0; i < test_case->steps.count; i++) {
        const struct sr_step *step = &test_case->steps.items[i];
        bool still = step->op == SR_OP_SAMPLE && step->operands[SR_SAMPLE_STORES] == 0;
        if (sr_ops[step->op].role == SR_ROLE_PROGRAM)
            manner = after_next_step;
        else if (sr_ops[step->op].role == SR_ROLE_SCHEDULE && !still)
            return RACES;
        else if (still)
            after_next_step = LINGERS;
    }
    return manner;
}

/* Before the first statement that follows each sample. The last one pauses anyway. */
static void list_pauses(struct program_writer *writer, const struct sr_case *test_case) {
    const struct sr_program *program = writer->program;
    size_t step = 0;
    for (uint32_t i = 0; i < program->outline.statements.count; i++) {
        uint32_t action = program->outline.statements.items[i].action;
        if (action == SR_NO_INDEX || program->actions.items[action].kind == SR_DO_STOP)
            continue;
        bool sampled = false;
        for (; step < program->actions.items[action].step; step++)
            sampled |= test_case->steps.items[step].op == SR_OP_SAMPLE;
        if (sampled)
            *SR_PUSH(writer->pauses) = i;
    }
}

void sr_program_write(struct sr_program *program, const struct sr_case *test_case,
                      const char *comment, struct sr_text *text) {
    struct program_writer writer = {program, choose_manner(test_case), sr_slice_of(comment),
                                    .text = text};
    if (writer.manner == LINGERS)
        list_pauses(&writer, test_case);
    write_template(&writer);
    SR_RELEASE(writer.pauses);
}

void sr_program_write_for_recorder(struct sr_program *program, struct sr_text *text) {
    write_template(&(struct program_writer){program, IS_RECORDED, sr_slice_of(""), .text = text});
}
