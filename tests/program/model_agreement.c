/* Runs random cases on the model and on real CPython, and prints each on which they differ.
 *
 *     model_agreement BUILD FIRST-SEED COUNT [greenlet]
 *     model_agreement BUILD CASE
 *
 * The true stacks are compared where each statement starts, and the pinned stores in each statement
 * that runs only the case's own functions. It exits 1 if any differ. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "comparison.h"
#include "cpython/model/model.h"
#include "engine/case/text.h"
#include "layout/catalog.h"
#include "search/mutate/operands.h"

/* Starting a subinterpreter takes as long as a hundred cases. */
enum { MOST_STEPS = 24, MOST_ACTIONS = 300, INTERPRETER_ODDS = 200 };
enum { FRAMES_IN_HALF_A_CHUNK = 40 };
enum { SMALL_FRAMES = 512 }; /* bytes: enough for a constructor's two */

static struct { uint64_t cases, differing, departing, statements, pinned, refused_steps; } totals;

static struct sr_step pick_step(struct sr_random *random, uint64_t theme) {
    static const enum sr_op plain[] = {
        SR_OP_CALL,   SR_OP_CALL,    SR_OP_CALL,  SR_OP_RETURN,         SR_OP_RETURN, SR_OP_STEP,
        SR_OP_RAISE,  SR_OP_MISCALL, SR_OP_CODE,  SR_OP_FREE,           SR_OP_CREATE, SR_OP_RESUME,
        SR_OP_RESUME, SR_OP_RESUME,  SR_OP_YIELD, SR_OP_YIELD,          SR_OP_THROW,  SR_OP_THROW,
        SR_OP_CLOSE,  SR_OP_THREAD,  SR_OP_EXIT,  SR_OP_END_INTERPRETER};
    static const enum sr_op tasks[] = {SR_OP_LOOP,    SR_OP_TASK,    SR_OP_TASK,
                                       SR_OP_RUN,     SR_OP_RUN,     SR_OP_AWAIT,
                                       SR_OP_SUSPEND, SR_OP_SUSPEND, SR_OP_RETURN};
    enum sr_op op = plain[sr_random_below(random, SR_COUNT_OF(plain))];
    if (theme == SR_NEEDS_TASKS && !sr_one_in(random, 3))
        op = tasks[sr_random_below(random, SR_COUNT_OF(tasks))];
    if ((theme == SR_NEEDS_GREENLETS || theme == SR_NEEDS_INTERPRETERS) && sr_one_in(random, 4))
        op = theme == SR_NEEDS_GREENLETS ? SR_OP_GREENLET : SR_OP_THREAD;
    struct sr_step step = sr_step_of(op);
    for (size_t i = 0; sr_ops[op].operands[i].key != NULL; i++)
        if ((i == 0 && sr_ops[op].names_subject) || sr_one_in(random, 2))
            step.operands[i] = sr_operand_pick(random, &sr_ops[op].operands[i]);
    if (op == SR_OP_THREAD && theme != SR_NEEDS_INTERPRETERS)
        step.operands[SR_SWITCH_INTERPRETER] = 0;
    /* New code is not specialised, so its stores could not be compared. */
    if (op == SR_OP_CALL && !sr_one_in(random, 8))
        step.operands[SR_CALL_CODE] = SR_USE_SAME;
    return step;
}

static void make_case(struct sr_case *test_case, uint64_t seed, bool has_greenlet) {
    static struct sr_program program;
    static const uint64_t themes[] = {0, 0, 0, SR_NEEDS_TASKS, SR_NEEDS_TASKS, SR_NEEDS_GREENLETS};
    struct sr_random random = {sr_mix(seed)};
    struct sr_error ignored;
    uint64_t theme = themes[sr_random_below(&random, SR_COUNT_OF(themes) - !has_greenlet)];
    size_t length = 1 + sr_random_below(&random, MOST_STEPS);
    if (sr_one_in(&random, INTERPRETER_ODDS))
        theme = SR_NEEDS_INTERPRETERS;
    for (test_case->steps.count = 0; test_case->steps.count < length;) {
        *SR_PUSH(test_case->steps) = pick_step(&random, theme);
        bool planned = sr_program_plan(&program, test_case, "random", &ignored);
        bool skips = program.actions.count > MOST_ACTIONS;
        for (size_t i = 0; i < test_case->steps.count; i++)
            skips |= sr_model_skip_reason(program.model, i) != NULL;
        totals.refused_steps += !planned && !skips;
        test_case->steps.count -= !planned || skips;
    }
}

static bool expect_same(const struct sr_text texts[2], const char *what,
                        const struct sr_action *action) {
    if (sr_slice_equal(sr_text_slice(&texts[0]), sr_text_slice(&texts[1])))
        return true;
    printf("The %s differ at step %" PRIu32 ".\n-- model\n%s-- real\n%s", what, action->step + 1,
           sr_text_string(&texts[0]), sr_text_string(&texts[1]));
    return false;
}

/* A case cannot say, when a generator yields, that it will turn out to be delegating. */
static bool is_comparable(const struct sr_real_run *run, const struct sr_real_mark *mark) {
    const struct sr_outline *outline = &run->program.outline;
    const struct sr_action *action = &run->program.actions.items[mark->action];
    enum sr_action_kind kind = action->kind;
    bool moves_control =
        kind <= SR_DO_CLOSE ? kind != SR_DO_DEFINE && kind != SR_DO_FREE : kind == SR_DO_AWAIT;
    const struct sr_action *next = &run->program.actions.items[mark[kind != SR_DO_STOP].action];
    bool is_coroutine = action->code >= SR_FIRST_COROUTINE && action->code < SR_CODES;
    bool leaves_task = (kind == SR_DO_RETURN || kind == SR_DO_RAISE) && is_coroutine &&
                       (next->code < SR_FIRST_COROUTINE || next->code == SR_LOOP_CODE);
    return moves_control && !leaves_task && action->activation != 0 &&
           strstr(outline->statements.items[mark->statement].text.bytes, "Delegate") == NULL;
}

static bool compare_mark(const struct sr_real_run *run, struct side sides[2], size_t position) {
    static struct sr_text texts[2];
    const struct sr_real_mark *mark = &run->marks.items[position];
    const struct sr_action *actions = run->program.actions.items, *action = &actions[mark->action];
    describe_stacks(&sides[0], action->instant, &texts[0]);
    describe_stacks(&sides[1], mark->instant, &texts[1]);
    totals.statements++;
    if (!expect_same(texts, "true stacks", action))
        return false;
    if (sides[0].calls_may_differ || !is_comparable(run, mark) ||
        !describe_stores(&sides[1], (struct sr_period){mark->instant, mark[1].instant}, &texts[1]))
        return true;
    describe_stores(&sides[0], (struct sr_period){action->instant, actions[mark[1].action].instant},
                    &texts[0]);
    /* A real frame may need more room than the model's, and so end a chunk sooner. */
    if (sides[0].room != sides[1].room &&
        (SR_MIN(sides[0].room, sides[1].room) < SMALL_FRAMES ||
         strstr(sr_text_string(&texts[0]), "thread.chunk") != NULL ||
         strstr(sr_text_string(&texts[1]), "thread.chunk") != NULL))
        return true;
    totals.pinned++;
    return expect_same(texts, "pinned stores", action);
}

/* A constructor is inlined only if its frames fit in the chunk, and real frames may be larger. */
static bool may_lack_room(const struct sr_real_run *run) {
    const struct sr_outline *outline = &run->program.outline;
    bool constructs = false, large = outline->bodies.count > FRAMES_IN_HALF_A_CHUNK;
    for (size_t i = 0; i < SR_CODES; i++) {
        constructs |= outline->uses[i].is_initializer;
        large |= strstr(sr_text_string(&outline->uses[i].make), "slots=") != NULL;
    }
    return constructs && large;
}

static bool compare_run(const struct sr_real_run *run) {
    static struct side sides[2];
    const struct sr_timeline *timelines[] = {&run->program.modelled, &run->recording.timeline};
    for (size_t i = 0; i < SR_COUNT_OF(sides); i++) {
        sides[i].outline = &run->program.outline;
        sides[i].timeline = timelines[i];
        sides[i].calls_may_differ = run->program.outline.departure != NULL || may_lack_room(run);
        sides[i].memory = sides[i].memory != NULL ? sides[i].memory : sr_memory_new();
        sr_memory_restart(sides[i].memory, timelines[i], 0);
    }
    totals.departing += run->program.outline.departure != NULL;
    for (size_t i = 0; i < run->marks.count; i++)
        if (!compare_mark(run, sides, i))
            return false;
    return true;
}

static void try_case(const struct sr_real_pythons *pythons, const struct sr_case *test_case,
                     uint64_t seed) {
    static struct sr_real_run run;
    struct sr_error error;
    bool ran = sr_real_run(pythons, test_case, "random", &run, &error) == SR_REAL_RAN;
    totals.cases++;
    if (ran && compare_run(&run))
        return;
    struct sr_text text = {0};
    sr_case_write(&text, test_case, NULL, NULL);
    printf("%s\n-- seed %" PRIu64 "\n%s\n", ran ? "" : error.text, seed, text.bytes);
    fflush(stdout);
    sr_text_release(&text);
    totals.differing++;
}

static bool load_case(const char *path, struct sr_case *test_case) {
    struct sr_text text = {0};
    struct sr_error error;
    const struct sr_layout *layout = test_case->layout;
    bool loaded = sr_file_read(path, SR_CASE_FILE_LIMIT, &text, &error) &&
                  sr_case_parse(sr_text_slice(&text), path, test_case, NULL, &error);
    test_case->layout = layout;
    sr_text_release(&text);
    return loaded;
}

int main(int argc, char **argv) {
    struct sr_case test_case = {.layout = argc > 2 ? sr_layout_named(sr_slice_of(argv[1])) : NULL};
    if (test_case.layout == NULL || (argc == 3 && !load_case(argv[2], &test_case))) {
        fprintf(stderr, "usage: model_agreement BUILD (CASE | FIRST-SEED COUNT [greenlet])\n");
        return SR_EXIT_BAD_INPUT;
    }
    struct sr_real_pythons *pythons = sr_real_pythons_new();
    uint64_t first = strtoull(argv[2], NULL, 10),
             count = argc > 3 ? strtoull(argv[3], NULL, 10) : 1;
    for (uint64_t seed = first; seed < first + count; seed++) {
        if (argc > 3)
            make_case(&test_case, seed, argc > 4);
        try_case(pythons, &test_case, seed);
    }
    printf("%s: %" PRIu64 " cases, %" PRIu64 " differ, %" PRIu64
           " depart; stacks compared at %" PRIu64 " statements and stores in %" PRIu64 "; %" PRIu64
           " steps refused\n",
           argv[1], totals.cases, totals.differing, totals.departing, totals.statements,
           totals.pinned, totals.refused_steps);
    sr_real_pythons_free(pythons);
    sr_case_release(&test_case);
    return totals.differing > 0 ? SR_EXIT_FINDING : SR_EXIT_CLEAN;
}
