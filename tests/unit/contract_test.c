/* The core keeps its contract on random programs of every build, and on programs that are aimed at
 * what it keeps between samples. */
#include "rig.h"

#include "base/random.h"
#include "layout/catalog.h"

enum { PROGRAMS = 6, STEPS = 24, SCHEDULES = 150, STEADY_STARTS = 10 };

static uint64_t pick_operand(struct sr_random *random, const struct sr_operand_info *operand) {
    uint64_t range = operand->max - operand->min + 1;
    if (operand->scale == SR_SCALE_CHOICE)
        return operand->min + sr_random_below(random, range);
    if (operand->scale == SR_SCALE_BYTES && sr_random_below(random, 2) == 0)
        return sr_random_below(random, SR_MIN(range, (uint64_t)24000));
    return operand->min + (sr_random_below(random, 2) == 0
                               ? 0
                               : sr_random_below(random, SR_MIN(range, (uint64_t)4)));
}

/* Every other program is mostly about tasks. */
static enum sr_op pick_op(struct sr_random *random, bool tasks) {
    static const enum sr_op task_ops[] = {SR_OP_TASK,    SR_OP_RUN,     SR_OP_AWAIT,
                                          SR_OP_SUSPEND, SR_OP_SUSPEND, SR_OP_RETURN};
    if (tasks && sr_random_below(random, 3) != 0)
        return task_ops[sr_random_below(random, SR_COUNT_OF(task_ops))];
    enum sr_op op = sr_random_below(random, 5) == 0
                        ? SR_OP_CALL
                        : (enum sr_op)sr_random_below(random, SR_OP_COUNT);
    bool out_of_place = tasks ? op == SR_OP_GREENLET : op >= SR_OP_LOOP && op != SR_OP_GREENLET;
    return out_of_place ? SR_OP_CALL : op;
}

static void make_program(struct rig *rig, struct sr_random *random,
                         const struct sr_layout *layout) {
    bool tasks = sr_random_below(random, 2) == 0;
    rig->test_case.layout = layout;
    rig->test_case.steps.count = 0;
    while (rig->test_case.steps.count < STEPS) {
        enum sr_op op = pick_op(random, tasks);
        if (sr_ops[op].role != SR_ROLE_PROGRAM)
            continue;
        struct sr_step step = sr_step_of(op);
        for (size_t i = 0; sr_ops[op].operands[i].key != NULL; i++)
            step.operands[i] = pick_operand(random, &sr_ops[op].operands[i]);
        *SR_PUSH(rig->test_case.steps) = step;
        rig_stage(rig);
        if (sr_model_skip_reason(rig->model, rig->test_case.steps.count - 1) != NULL)
            rig->test_case.steps.count--;
    }
    rig_stage(rig);
}

/* SR_PROGRAMS=N runs longer. */
static void for_each_program(struct rig *rig, void (*check)(struct rig *, struct sr_random *)) {
    const char *more = getenv("SR_PROGRAMS");
    uint64_t programs = more == NULL ? PROGRAMS : strtoull(more, NULL, 10);
    for (uint64_t seed = 0; seed < programs; seed++) {
        for (size_t build = 0; build < sr_layout_builtin_count(); build++) {
            /* The later layouts take turns. */
            if (build >= SR_NUMBERED_LAYOUTS && (seed + build) % 8 != 0)
                continue;
            struct sr_random random = {seed << 8 | build};
            make_program(rig, &random, sr_layout_builtin(build));
            check(rig, &random);
        }
    }
}

static void add_cue(struct rig *rig, struct sr_cue cue) {
    *SR_PUSH(rig->schedule.cues) = cue;
}

static void sample_every_instant(struct rig *rig, struct sr_random *random) {
    (void)random;
    for (sr_instant instant = rig->timeline.start; instant < sr_timeline_end(&rig->timeline);
         instant++)
        add_cue(rig, (struct sr_cue){SR_CUE_SAMPLE, .instant = instant});
    rig_expect_clean(rig);
    assert_true(rig->outcome->verdicts[SR_EXACT] > rig->outcome->verdicts[SR_DECLINED]);
}

static void race_at_random(struct rig *rig, struct sr_random *random) {
    sr_instant span = sr_timeline_end(&rig->timeline) - rig->timeline.start;
    for (unsigned i = 0; i < SCHEDULES; i++) {
        sr_instant instant = rig->timeline.start + (sr_instant)sr_random_below(random, span);
        rig->schedule.cues.count = 0;
        for (unsigned sample = 0; sample < 3; sample++) {
            uint32_t nth = 0;
            add_cue(rig, (struct sr_cue){SR_CUE_SAMPLE, .instant = instant});
            for (uint64_t left = sr_random_below(random, 4); left > 0; left--) {
                enum sr_cue_action action =
                    sr_random_below(random, 6) == 0 ? SR_CUE_CUT : SR_CUE_ADVANCE;
                instant += (sr_instant)sr_random_below(random, 60);
                nth += 1 + (uint32_t)sr_random_below(random,
                                                     sr_random_below(random, 2) == 0 ? 20 : 120);
                add_cue(rig, (struct sr_cue){action, instant, SR_KIND_NONE, nth,
                                             (uint32_t)sr_random_below(random, 2) *
                                                 (uint32_t)sr_random_below(random, 400),
                                             0});
            }
            instant += (sr_instant)sr_random_below(random, 60);
        }
        rig_expect_clean(rig);
    }
}

static void count_accesses(void *count, const struct sr_access *access, const void *buffer) {
    (void)buffer;
    ((uint32_t *)count)[access->sample] = access->nth;
}

/* Batches and recalled claims need a few quiet samples. Then each read is raced in turn. */
static void race_when_steady(struct rig *rig, struct sr_random *random) {
    enum { QUIET = 4, MOST_READS = 24 };
    uint32_t reads[QUIET + 3];
    sr_instant span = sr_timeline_end(&rig->timeline) - rig->timeline.start;
    rig->options.on_access = count_accesses;
    rig->options.context = reads;
    for (unsigned i = 0; i < STEADY_STARTS; i++) {
        sr_instant quiet = rig->timeline.start + (sr_instant)sr_random_below(random, span);
        sr_instant start = quiet + (sr_instant)(sr_random_below(random, 80) * (i % 2));
        reads[QUIET + 1] = MOST_READS;
        for (uint32_t nth = 1; nth <= SR_MIN(reads[QUIET + 1], (uint32_t)MOST_READS); nth++) {
            rig->schedule.cues.count = 0;
            for (unsigned sample = 0; sample < QUIET; sample++)
                add_cue(rig, (struct sr_cue){SR_CUE_SAMPLE, .instant = quiet});
            add_cue(rig, (struct sr_cue){SR_CUE_SAMPLE, .instant = start});
            add_cue(rig, (struct sr_cue){SR_CUE_ADVANCE,
                                         start + 1 + (sr_instant)sr_random_below(random, 120),
                                         SR_KIND_NONE, nth, (uint32_t)(i % 3) * 64, 0});
            rig_expect_clean(rig);
        }
    }
    rig->options.on_access = NULL;
}

/* The case's last sample starts at each instant from its own on, and the closing one follows. */
static void start_last_sample_anywhere(struct rig *rig) {
    struct sr_cue *last = &SR_LAST(rig->schedule.cues);
    for (; last->instant < sr_timeline_end(&rig->timeline); last->instant++)
        rig_expect_clean(rig);
}

/* Before each read of the case's last sample, the target moves to each later instant. */
static void race_last_sample(struct rig *rig) {
    sr_instant start = SR_LAST(rig->schedule.cues).instant;
    add_cue(rig, (struct sr_cue){.action = SR_CUE_ADVANCE});
    struct sr_cue *cue = &SR_LAST(rig->schedule.cues);
    do {
        cue->nth++;
        for (cue->instant = start + 1; cue->instant <= sr_timeline_end(&rig->timeline);
             cue->instant++)
            rig_expect_clean(rig);
    } while (rig->outcome->missed_cues == 0);
    assert_true(cue->nth > 4);
}

static void check_both_cores(struct rig *rig, const char *python, const char *steps) {
    for (int batched = 0; batched < 2; batched++) {
        rig->options.adapter = batched ? &sr_batched_core_adapter : &sr_core_adapter;
        rig_load(rig, python, steps);
        start_last_sample_anywhere(rig);
        rig_load(rig, python, steps);
        race_last_sample(rig);
    }
}

#define UNTIL_STEADY "sample\nsample\nsample\nsample\nsample\n"

/* The new `a` has the old one's address and co_version, and the main generation stays. */
static void code_is_replaced_by_an_interpreter_that_comes_and_goes(void **state) {
    static const char steps[] = "call h\ncall a\n" UNTIL_STEADY
                                "thread 2 interpreter=1\nthread 1\nreturn\nthread 2\ncode b\n"
                                "code a\nend-interpreter 1\ncall a\n";
    check_both_cores(*state, "3.13", steps);
    check_both_cores(*state, "3.14", steps);
}

/* The first race makes the batched core read the leaf's instruction in the middle. */
static void code_is_replaced_under_a_running_leaf(void **state) {
    static const char steps[] =
        "call h\ncall a\nsample\nstep\nadvance read=3 of=chunk\n" UNTIL_STEADY
        "return\ncode a\ncall a\nstep lines=2\n";
    check_both_cores(*state, "3.14", steps);
    check_both_cores(*state, "3.15", steps);
}

static void threads_come_and_go(void **state) {
    check_both_cores(*state, "3.14",
                     "call a\nthread 2\ncall b\n" UNTIL_STEADY "exit\nthread 3\ncall c\n");
}

static void the_leaf_at_the_anchor_returns(void **state) {
    check_both_cores(*state, "3.15",
                     "call h\ncall a\ncall b\n" UNTIL_STEADY "return times=2\ncall c\ncall b\n");
}

static void expect_write_to_the_living(void *context, const struct sr_access *access,
                                       const void *buffer) {
    (void)buffer;
    const struct rig *rig = context;
    if (access->write)
        assert_true(rig->timeline.objects.items[access->object].life.last >= access->served.last);
}

/* A freed state keeps its top and loses its chunk, so its base frame can pass for a leaf. */
static void no_anchor_is_planted_in_a_thread_that_ended_between_samples(void **state) {
    struct rig *rig = *state;
    rig->options = (struct sr_run_options){&sr_batched_core_adapter, .trace = true,
                                           .on_access = expect_write_to_the_living, .context = rig};
    rig_load(rig, "3.15", "call a\nthread 2\ncall b\n" UNTIL_STEADY "exit\n");
    rig_run(rig);
    size_t writes = 0;
    for (size_t i = 0; i < rig->outcome->trace_count; i++)
        writes += rig->outcome->trace[i].write;
    assert_int_equal(writes, 2);
}

static void a_still_target_is_exact_or_declined_at_every_instant(void **state) {
    for_each_program(*state, sample_every_instant);
}

static void one_advance_is_survived_and_no_race_poisons_a_cache(void **state) {
    for_each_program(*state, race_at_random);
}

static void batched_reads_keep_the_contract(void **state) {
    struct rig *rig = *state;
    rig->options.adapter = &sr_batched_core_adapter;
    for_each_program(rig, sample_every_instant);
    for_each_program(rig, race_at_random);
    for_each_program(rig, race_when_steady);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_still_target_is_exact_or_declined_at_every_instant),
        RIG_TEST(one_advance_is_survived_and_no_race_poisons_a_cache),
        RIG_TEST(batched_reads_keep_the_contract),
        RIG_TEST(code_is_replaced_by_an_interpreter_that_comes_and_goes),
        RIG_TEST(code_is_replaced_under_a_running_leaf),
        RIG_TEST(threads_come_and_go),
        RIG_TEST(the_leaf_at_the_anchor_returns),
        RIG_TEST(no_anchor_is_planted_in_a_thread_that_ended_between_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
