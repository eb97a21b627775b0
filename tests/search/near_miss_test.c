/* The mutation loop makes about half of its cases from the ones that it is told to favour. */
#include "layout/catalog.h"
#include "search/fuzz/mutation_loop.h"
#include "search/subjects.h"

enum { OFFERED = 100, MUTANTS = 300, MARK = 777 };

static void run_one_input(void *loop) {
    sr_mutation_loop_run(loop, 1);
}

static bool run_marked_input(struct sr_mutation_loop *loop) {
    struct sr_job_result result;
    struct sr_case test_case = {0};
    bool marked = false;
    sr_worker_do_job(loop->worker, &result);
    sr_case_decode(&test_case, sr_mutation_loop_end_job(loop, &result), &sr_targets[SR_TARGET_ANY]);
    for (size_t i = 0; i < test_case.steps.count; i++)
        marked |= test_case.steps.items[i].op == SR_OP_STEP &&
                  test_case.steps.items[i].operands[SR_STEP_LINES] == MARK;
    sr_case_release(&test_case);
    return marked;
}

/* The mutants of the last case offered, less those whose mutation removed its mark. */
static unsigned count_marked(bool favoured) {
    struct sr_step steps[] = {sr_step_of(SR_OP_CALL), sr_step_of(SR_OP_STEP)};
    struct sr_case test_case = {sr_layout_main(0), .steps = {steps, SR_COUNT_OF(steps), 0}};
    struct sr_setup setup = {.adapter = &sr_core_adapter};
    struct sr_fuzz_tally *tally = sr_shared_new(sizeof *tally);
    struct sr_mutation_loop loop = {.settings = {&setup, .tally = tally}};
    unsigned marked = 0;
    tally->limit = UINT64_MAX;
    sr_mutation_loop_init(&loop, sr_worker_new(run_one_input, &loop), 1);
    for (unsigned i = 1; i <= OFFERED; i++) {
        steps[1].operands[SR_STEP_LINES] = i < OFFERED ? i : MARK;
        sr_mutation_loop_add(&loop, &test_case, &sr_targets[SR_TARGET_ANY]);
    }
    while (!run_marked_input(&loop))
        continue;
    if (favoured)
        sr_mutation_loop_favour_latest(&loop);
    for (unsigned i = 0; i < MUTANTS; i++)
        marked += run_marked_input(&loop);
    sr_worker_free(loop.worker);
    sr_mutation_loop_release(&loop);
    sr_shared_free(tally, sizeof *tally);
    return marked;
}

static void a_near_miss_is_mutated_far_more_often(void **state) {
    (void)state;
    assert_in_range(count_marked(false), 0, MUTANTS / 20);
    assert_in_range(count_marked(true), MUTANTS / 6, MUTANTS);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_near_miss_is_mutated_far_more_often)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
