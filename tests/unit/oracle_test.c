/* Damages a correct answer in every way, and expects the right verdict. */
#include "rig.h"

#include "engine/oracle/stitch.h"

enum { MAX_STACKS = 8 };

struct trial {
    const char *answer;
    enum sr_verdict verdict;
};

/* A frame is NAME:LINE or NAME:LINE:FILE, and '*' after it marks the loop. */
static void add_frame(struct sr_answer *answer, struct sr_slice word) {
    bool loop = word.bytes[word.length - 1] == '*';
    word.length -= loop;
    struct sr_slice name = sr_slice_split(&word, ':');
    uint64_t line = 0;
    assert_true(sr_slice_number(sr_slice_split(&word, ':'), &line));
    sr_answer_add_frame(answer, name, word.length > 0 ? word : sr_slice_of("app.py"),
                        (int32_t)line);
    answer->frames[answer->frame_count - 1].loop = loop;
}

static uint64_t task_id(const struct rig *rig, struct sr_slice number) {
    uint64_t nth = 0;
    sr_slice_number(number, &nth);
    for (size_t i = 0; i < rig->timeline.truth.strands.count && nth > 0; i++)
        if (rig->timeline.truth.strands.items[i].kind == SR_STRAND_TASK && --nth == 0)
            return rig->timeline.truth.strands.items[i].id;
    return 0;
}

/* @TID starts a thread, and %N/PARENT/NAME the Nth task made. Frames follow, leaf first. */
static void write_answer(struct rig *rig, const char *text) {
    struct sr_answer *answer = &rig->outcome->answer;
    struct sr_slice rest = sr_slice_of(text);
    uint64_t tid;
    sr_answer_clear(answer);
    for (struct sr_slice word; (word = sr_slice_word(&rest)).length > 0;) {
        struct sr_slice tail = {word.bytes + 1, word.length - 1};
        if (word.bytes[0] == '@' && sr_slice_number(tail, &tid)) {
            sr_answer_add_stack(answer, SR_STRAND_THREAD, tid);
        } else if (word.bytes[0] == '%') {
            sr_answer_add_stack(answer, SR_STRAND_TASK, task_id(rig, sr_slice_split(&tail, '/')));
            uint64_t parent = task_id(rig, sr_slice_split(&tail, '/'));
            sr_answer_describe(answer, parent, tail);
        } else if (sr_slice_is(word, "native")) {
            sr_answer_add_native(answer);
        } else if (sr_slice_is(word, "partial")) {
            answer->partial = true;
        } else if (sr_slice_is(word, "cut")) {
            answer->stacks[answer->stack_count - 1].cut = true;
        } else if (sr_slice_is(word, "declined")) {
            answer->stacks[answer->stack_count - 1].declined = true;
        } else {
            add_frame(answer, word);
        }
    }
}

/* The window runs from the case's first cue to its last, or is the end of the program. */
static void expect(struct rig *rig, struct sr_dialect dialect, bool faulted,
                   const struct trial *trials) {
    sr_instant end = sr_timeline_end(&rig->timeline);
    struct sr_circumstances circumstances = {{end, end}, .faulted = faulted};
    if (rig->schedule.cues.count > 0)
        circumstances.window = (struct sr_period){rig->schedule.cues.items[0].instant,
                                                  SR_LAST(rig->schedule.cues).instant};
    struct sr_oracle *oracle = sr_oracle_new();
    struct sr_stitcher stitcher = {0};
    const struct sr_truth *truth = &rig->timeline.truth;
    if (dialect.shows & SR_STITCHES_TASKS)
        truth = sr_stitch(&stitcher, &rig->timeline, circumstances.window);
    circumstances.max_stacks = MAX_STACKS;
    for (const struct trial *trial = trials; trial->answer != NULL; trial++) {
        size_t count;
        write_answer(rig, trial->answer);
        const struct sr_judgement *judgements =
            sr_oracle_judge(oracle, truth, &rig->outcome->answer, &dialect, &circumstances, &count);
        enum sr_verdict worst = SR_EXACT;
        for (size_t i = 0; i < count; i++)
            worst = SR_MAX(worst, judgements[i].verdict);
        if (worst != trial->verdict)
            fail_msg("'%s' is %s, not %s", trial->answer, sr_verdict_names[worst],
                     sr_verdict_names[trial->verdict]);
    }
    sr_oracle_free(oracle);
    sr_stitcher_release(&stitcher);
}

#define TRIALS(...) ((const struct trial[]){__VA_ARGS__, {NULL, SR_EXACT}})

static const struct sr_dialect plain = {0};
static const char two_threads[] =
    "code h file=2\nfree h\ncall a\ncall b\ncall c via=c\nthread 2\ncall d\n";

static void damage_to_a_still_stack_is_named(void **state) {
    rig_load(*state, "3.13", two_threads);
    expect(*state, plain, false,
           TRIALS({"@1001 c:2 native b:2 a:2 @1002 d:2", SR_EXACT},
                  {"@1002 d:2 @1001 c:2 native native b:2 a:2 native", SR_EXACT},
                  {"@1001 native b:2 a:2 @1002 d:2", SR_ERASED},
                  {"@1001 c:2 native a:2 @1002 d:2", SR_ERASED},
                  {"@1001 c:2 native b:2 @1002 d:2", SR_ERASED},
                  {"@1001 c:2 b:2 a:2 @1002 d:2", SR_ERASED}, {"@1001 @1002 d:2", SR_ERASED},
                  {"@1001 c:2 a:2 native b:2 @1002 d:2", SR_TORN},
                  {"@1001 c:2 native b:2 b:2 a:2 @1002 d:2", SR_PHANTOM},
                  {"@1001 d:2 c:2 native b:2 a:2 @1002 d:2", SR_PHANTOM},
                  {"@1001 c:2 native b:2 native a:2 @1002 d:2", SR_PHANTOM},
                  {"@1001 native c:2 native b:2 a:2 @1002 d:2", SR_PHANTOM},
                  {"@1001 c:2 native b:2 a:2 @1002 d:2 @1002 d:2", SR_PHANTOM},
                  {"@1001 c:2 native b:2 a:2 @1002 d:2 @1003", SR_PHANTOM},
                  {"@1002 c:2 native b:2 a:2 @1001 d:2", SR_PHANTOM},
                  {"@1001 c:2 native b:2 a:2 @1002 __init__:0:__init__ d:2", SR_PHANTOM},
                  {"@1001 c:2 native h:2:lib.py a:2 @1002 d:2", SR_STALE},
                  {"@1001 c:2 native b:2:lib.py a:2 @1002 d:2", SR_STALE},
                  {"@1001 c:2 native b:3 a:2 @1002 d:2", SR_GARBLED},
                  {"@1001 c:2 native bb:2 a:2 @1002 d:2", SR_GARBLED},
                  {"@1001 c:2 native b\xff:2 a:2 @1002 d:2", SR_GARBLED},
                  {"@1001 c:2 native b:2:app.p a:2 @1002 d:2", SR_GARBLED},
                  {"@1001 c:2 native b:2 a:2", SR_LOST},
                  {"@1001 c:2 native b:2 a:2 partial", SR_LOST},
                  {"@1001 c:2 native b:2 a:2 @1002 declined", SR_LOST},
                  {"@1001 c:2 cut @1002 d:2", SR_LOST}));
}

static void a_failed_read_is_cause_to_decline_and_not_to_be_wrong(void **state) {
    rig_load(*state, "3.13", two_threads);
    expect(*state, plain, true,
           TRIALS({"partial", SR_DECLINED}, {"@1001 declined @1002 d:2", SR_DECLINED},
                  {"@1001 c:2 cut @1002 d:2", SR_DECLINED}, {"@1001 b:2 cut @1002 d:2", SR_TORN},
                  {"@1001 c:2 @1002 d:2", SR_ERASED}));
}

static void any_instant_of_the_window_is_exact_and_a_mix_is_torn(void **state) {
    rig_load(*state, "3.14",
             "thread 2\ncall f\nthread 1\ncall e\ncall a\ncall c\nsample\nreturn times=2\ncall "
             "b\ncall d\nadvance\nreturn\ncall g\n");
    expect(*state, plain, false,
           TRIALS({"@1001 c:2 a:2 e:2 @1002 f:2", SR_EXACT}, {"@1001 e:2 @1002 f:2", SR_EXACT},
                  {"@1001 d:2 b:2 e:2 @1002 f:2", SR_EXACT},
                  {"@1001 c:2 b:2 e:2 @1002 f:2", SR_TORN}, {"@1001 d:2 e:2 @1002 f:2", SR_TORN},
                  {"@1001 d:2 b:2 @1002 f:2", SR_ERASED},
                  {"@1001 g:2 b:2 e:2 @1002 f:2", SR_GARBLED},
                  {"@1001 declined @1002 f:2", SR_DECLINED},
                  {"@1001 declined @1002 declined", SR_LOST}, {"partial", SR_LOST}));
}

/* Up to 3.12, a subinterpreter keeps a state with the id of the thread that made it. */
static void a_stack_counts_for_the_state_that_must_be_reported(void **state) {
    struct rig *rig = *state;
    rig_load(rig, "3.12", "thread 2 interpreter=1\n");
    rig->timeline.truth.strands.items[1].id = rig->timeline.truth.strands.items[0].id;
    expect(rig, (struct sr_dialect){.omits = SR_OMITS_SUBINTERPRETERS}, false,
           TRIALS({"@1001", SR_EXACT}, {"@1001 @1001", SR_EXACT}, {"", SR_LOST}));
    rig_load(rig, "3.12", "call a\nthread 2 interpreter=1\n");
    rig->timeline.truth.strands.items[1].id = rig->timeline.truth.strands.items[0].id;
    expect(rig, (struct sr_dialect){.omits = SR_OMITS_SUBINTERPRETERS}, false,
           TRIALS({"@1001 a:99", SR_GARBLED}));
}

static void a_dialect_excuses_only_what_it_names(void **state) {
    rig_load(*state, "3.12",
             "code b padding=5\ncall a\ncall b via=c\nthread 2\nthread 3 interpreter=1\ncall a\n");
    uint32_t all = SR_OMITS_NATIVE | SR_OMITS_LINES | SR_OMITS_QUALIFIERS | SR_OMITS_IDLE_THREADS |
                   SR_OMITS_SUBINTERPRETERS;
    const char *terse = "@1001 b:9:Loooo/app.py a:9";
    expect(*state, (struct sr_dialect){.omits = all}, false,
           TRIALS({terse, SR_EXACT}, {"@1001 a:9", SR_ERASED}, {"", SR_LOST}));
    static const enum sr_verdict without[] = {SR_ERASED, SR_GARBLED, SR_GARBLED, SR_LOST, SR_LOST};
    for (unsigned bit = 0; bit < SR_COUNT_OF(without); bit++)
        expect(*state, (struct sr_dialect){.omits = all & ~(1U << bit)}, false,
               TRIALS({terse, without[bit]}));
    expect(*state, (struct sr_dialect){.omits = all, .max_frames = 1}, false,
           TRIALS({"@1001 b:2:Loooo/app.py", SR_EXACT}, {"@1001 b:2:Loooo/app.py cut", SR_DECLINED},
                  {"@1001", SR_ERASED}));
    expect(*state, (struct sr_dialect){.omits = all, .max_string = 8}, false,
           TRIALS({"@1001 b:2:Loooo/ap a:2", SR_EXACT}, {"@1001 declined", SR_DECLINED},
                  {"@1001 b:2:Loooo/a a:2", SR_GARBLED}));
}

#define LOOP "@1001 BaseEventLoop.run_forever:2:asyncio/base_events.py"

static void damage_to_tasks_is_named(void **state) {
    struct sr_dialect dialect = {.shows = SR_SHOWS_TASKS | SR_SHOWS_PARENTS | SR_SHOWS_LOOPS};
    rig_load(*state, "3.14",
             "task 3\ntask 2 coroutine=r\nrun 1\nawait q\nsuspend on=task task=2\nrun 3\nreturn\n");
    expect(*state, dialect, false,
           TRIALS({LOOP "* %2/3/Task-2 r:1 %3/0/Task-3 q:2 p:2", SR_EXACT},
                  {LOOP " %2/3/Task-2 r:1 %3/0/Task-3 q:2 p:2", SR_GARBLED},
                  {LOOP "* %2/0/Task-2 r:1 %3/0/Task-3 q:2 p:2", SR_ERASED},
                  {LOOP "* %2/3/Task-2 r:1 %3/2/Task-3 q:2 p:2", SR_PHANTOM},
                  {LOOP "* %2/3/Task-1 r:1 %3/0/Task-3 q:2 p:2", SR_STALE},
                  {LOOP "* %2/3/Task-9 r:1 %3/0/Task-3 q:2 p:2", SR_GARBLED},
                  {LOOP "* %2/3/Task-2 r:1 %3/0/Task-3 p:2", SR_ERASED},
                  {LOOP "* %2/3/Task-2 q:2 r:1 %3/0/Task-3 q:2 p:2", SR_PHANTOM},
                  {LOOP "* %1/0/Task-1 p:2 %2/3/Task-2 r:1 %3/0/Task-3 q:2 p:2", SR_PHANTOM},
                  {LOOP "* %2/3/Task-2 r:1", SR_LOST}));
    expect(*state, plain, false, TRIALS({LOOP, SR_EXACT}));
}

static void any_task_that_waits_is_a_true_parent(void **state) {
    struct rig *rig = *state;
    struct sr_dialect dialect = {.shows = SR_SHOWS_TASKS | SR_SHOWS_PARENTS};
    rig_load(rig, "3.14", "task 1 times=2\nrun 3\nsuspend on=task task=1\n");
    sr_instant end = sr_timeline_end(&rig->timeline);
    struct sr_other_parent *other = SR_PUSH(rig->timeline.truth.other_parents);
    *other = (struct sr_other_parent){
        task_id(rig, sr_slice_of("1")), task_id(rig, sr_slice_of("2")), {end, SR_FOREVER}};
    expect(rig, dialect, false,
           TRIALS({LOOP " %1/3/Task-1 p:1 %2/0/Task-2 p:1 %3/0/Task-3 p:2", SR_EXACT},
                  {LOOP " %1/2/Task-1 p:1 %2/0/Task-2 p:1 %3/0/Task-3 p:2", SR_EXACT},
                  {LOOP " %1/0/Task-1 p:1 %2/0/Task-2 p:1 %3/0/Task-3 p:2", SR_ERASED},
                  {LOOP " %1/3/Task-1 p:1 %2/0/Task-2 p:1 %3/2/Task-3 p:2", SR_PHANTOM}));
    other->period = (struct sr_period){0, end - 1};
    expect(rig, dialect, false,
           TRIALS({LOOP " %1/2/Task-1 p:1 %2/0/Task-2 p:1 %3/0/Task-3 p:2", SR_PHANTOM}));
}

static void only_a_broken_promise_is_a_breach(void **state) {
    (void)state;
    const struct sr_promise none[SR_MAX_PROMISES] = {{0}};
    const struct sr_promise some[SR_MAX_PROMISES] = {{1, 0}, {3, SR_VERDICT_BIT(SR_TORN)}};
    assert_true(sr_is_breach(none, false, SR_TORN, 0));
    assert_false(sr_is_breach(none, false, SR_TORN, 1));
    assert_true(sr_is_breach(none, true, SR_TORN, 1));
    assert_false(sr_is_breach(none, true, SR_DECLINED, 0));
    assert_true(sr_is_breach(none, false, SR_HANG, 9));
    assert_true(sr_is_breach(some, false, SR_TORN, 1));
    assert_false(sr_is_breach(some, false, SR_TORN, 2));
    assert_true(sr_is_breach(some, false, SR_STALE, 3));
    assert_false(sr_is_breach(some, false, SR_STALE, 4));
}

#define IDLE                                                                                       \
    " BaseEventLoop._run_once:2:asyncio/base_events.py"                                            \
    " BaseEventLoop.run_forever:2:asyncio/base_events.py "
#define BUSY " Handle._run:2:asyncio/events.py" IDLE

static void a_stitched_task_stands_on_its_parents_and_its_loop(void **state) {
    static const struct sr_dialect stitched = {SR_OMITS_NATIVE,
                                               .shows = SR_SHOWS_TASKS | SR_STITCHES_TASKS};
    rig_load(*state, "3.13",
             "loop asyncio frames=all\ntask 1 coroutine=q\nrun 2\nsuspend on=task\n");
    expect(*state, stitched, false,
           TRIALS({"%1//Task-1 q:1 p:2" IDLE, SR_EXACT},
                  {"@1001" IDLE "%2//Task-2 p:2" IDLE "%1//Task-1 q:1 p:2" IDLE, SR_EXACT},
                  {"%1//Task-1 q:1" IDLE, SR_ERASED}, {"%1//Task-1 q:1 p:2", SR_ERASED},
                  {"%1//Task-1 p:2 q:1" IDLE, SR_TORN}, {"%2//Task-2 p:2" IDLE, SR_LOST}));
    rig_load(*state, "3.13", "loop asyncio frames=all\ntask 1 coroutine=q\nrun 2\ncall a\n");
    expect(*state, stitched, false,
           TRIALS({"%2//Task-2 a:2 p:2" BUSY "%1//Task-1 q:1" BUSY, SR_EXACT},
                  {"%2//Task-2 a:2 p:2" BUSY "%1//Task-1 q:1 a:2 p:2" BUSY, SR_PHANTOM},
                  {"%2//Task-2 a:2 p:2 p:2" BUSY "%1//Task-1 q:1" BUSY, SR_PHANTOM}));
    rig_load(*state, "3.13", "loop uvloop frames=all\ntask 1\ncall a\n");
    expect(*state, stitched, false,
           TRIALS({"%1//Task-1 p:1 Runner.run:2:asyncio/runners.py", SR_EXACT}));
}

static void a_ring_of_tasks_has_no_stitching(void **state) {
    struct rig *rig = *state;
    struct sr_stitcher stitcher = {0};
    rig_load(rig, "3.13", "task 2\nrun 1\nsuspend on=task task=2\nrun 2\nsuspend on=task task=1\n");
    sr_instant before = rig->timeline.step_starts.items[4], end = sr_timeline_end(&rig->timeline);
    assert_non_null(sr_stitch(&stitcher, &rig->timeline, (struct sr_period){before, before}));
    assert_null(sr_stitch(&stitcher, &rig->timeline, (struct sr_period){end, end}));
    sr_stitcher_release(&stitcher);
}

static void any_text_may_stand_for_a_lone_surrogate(void **state) {
    rig_load(*state, "3.13", "code a character=0xdc80\ncall a\n");
    expect(*state, plain, false,
           TRIALS({"@1001 a:2:\ufffd/app.py", SR_EXACT}, {"@1001 a:2:\\udc80/app.py", SR_EXACT},
                  {"@1001 a:2:\xed\xb2\x80/app.py", SR_GARBLED},
                  {"@1001 a:2:?/lib.py", SR_GARBLED}));
}

static void text_may_be_shortened_to_a_whole_character(void **state) {
    rig_load(*state, "3.13", "code a character=0x800 padding=3\ncall a\n");
    expect(*state, (struct sr_dialect){.max_string = 4}, false,
           TRIALS({"@1001 \u0800:2:\u0800", SR_EXACT}, {"@1001 a:2:\u0800", SR_GARBLED}));
}

static void a_running_task_shares_the_limits_of_its_thread(void **state) {
    struct sr_dialect dialect = {
        .omits = SR_OMITS_THREADS, .max_frames = 2, .shows = SR_SHOWS_TASKS};
    rig_load(*state, "3.14", "call a\nrun 1\n");
    expect(*state, dialect, false, TRIALS({"%1/0/Task-1 declined", SR_DECLINED}));
    rig_load(*state, "3.14", "call a times=2\nrun 1\nsuspend\n");
    expect(*state, dialect, false, TRIALS({"%1/0/Task-1 declined", SR_LOST}));
}

static void only_an_unwinder_that_says_so_may_stop_at_its_limit_of_threads(void **state) {
    rig_load(*state, "3.13", "threads times=8\n");
    expect(*state, plain, false, TRIALS({"partial @1001", SR_DECLINED}, {"@1001", SR_LOST}));
    rig_load(*state, "3.13", "threads times=7\n");
    expect(*state, plain, false, TRIALS({"partial @1001", SR_LOST}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(damage_to_a_still_stack_is_named),
        RIG_TEST(a_failed_read_is_cause_to_decline_and_not_to_be_wrong),
        RIG_TEST(any_instant_of_the_window_is_exact_and_a_mix_is_torn),
        RIG_TEST(a_dialect_excuses_only_what_it_names),
        RIG_TEST(a_stack_counts_for_the_state_that_must_be_reported),
        RIG_TEST(damage_to_tasks_is_named),
        RIG_TEST(any_task_that_waits_is_a_true_parent),
        cmocka_unit_test(only_a_broken_promise_is_a_breach),
        RIG_TEST(a_stitched_task_stands_on_its_parents_and_its_loop),
        RIG_TEST(a_ring_of_tasks_has_no_stitching),
        RIG_TEST(any_text_may_stand_for_a_lone_surrogate),
        RIG_TEST(text_may_be_shortened_to_a_whole_character),
        RIG_TEST(a_running_task_shares_the_limits_of_its_thread),
        RIG_TEST(only_an_unwinder_that_says_so_may_stop_at_its_limit_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
