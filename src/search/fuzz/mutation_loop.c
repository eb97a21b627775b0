#include "search/fuzz/mutation_loop.h"

#include <string.h>

#include "base/random.h"
#include "layout/catalog.h"
#include "run/isolate/worker.h"
#include "run/subject/work.h"
#include "search/mutate/features.h"
#include "search/mutate/mutator.h"
#include "search/mutate/operands.h"

enum {
    POOL_SIZE = 4096,
    INPUT_LIMIT = 2048, /* bytes, for SR_FUZZ_STEPS steps */
    MAX_MUTATIONS = 3,
    FAVOURITES = 8,
    /* A parent that costs more than this is passed over in proportion. In events: a few hundred
     * microseconds. */
    CHEAP_COST = 4000,
    /* Counted and not timed: a child inherits its parent's heap, which each job changes, and what a
     * stray access hits depends on that heap. */
    JOB_WORK = 400,
};

struct input {
    uint32_t length;
    char bytes[INPUT_LIMIT];
    struct sr_run_stats stats;
};

/* Shared, so that it outlasts each child. */
struct nursery {
    struct sr_random random;
    uint32_t count, surveyed; /* the inputs that were offered run once as they are */
    struct input pool[POOL_SIZE];
    struct input favourites[FAVOURITES]; /* the latest ones */
    uint32_t favoured;
    struct input running;
    uint64_t seen[SR_FEATURE_COUNTERS / sizeof(uint64_t)];
    uint64_t executions;
    uint64_t verdicts[SR_VERDICT_COUNT];
};

struct sr_mutation_loop {
    const struct sr_setup *setup;
    struct nursery *nursery;
    struct sr_worker *worker;
    struct sr_execution execution;
    struct sr_outcome *own_outcome; /* the execution's, which the worker's stands in for */
    struct sr_case test_case;
    struct sr_text encoded;
    SR_ARRAY(struct sr_identity) crashes;
};

static struct sr_slice slice_of(const struct input *input) {
    return (struct sr_slice){input->bytes, input->length};
}

static void encode(struct sr_mutation_loop *loop, const struct sr_case *test_case,
                   struct input *input) {
    sr_case_encode(&loop->encoded, test_case, &sr_targets[SR_TARGET_ANY], INPUT_LIMIT);
    *input = (struct input){.length = (uint32_t)loop->encoded.length};
    memcpy(input->bytes, loop->encoded.bytes, input->length);
}

static struct input *find_room(struct nursery *nursery) {
    if (nursery->count == POOL_SIZE)
        return &nursery->pool[sr_random_below(&nursery->random, POOL_SIZE)];
    return &nursery->pool[nursery->count++];
}

void sr_mutation_loop_add(struct sr_mutation_loop *loop, const struct sr_case *test_case) {
    if (test_case->layout != NULL && test_case->steps.count <= SR_FUZZ_STEPS)
        encode(loop, test_case, find_room(loop->nursery));
}

void sr_mutation_loop_favour_crasher(struct sr_mutation_loop *loop) {
    struct nursery *nursery = loop->nursery;
    nursery->favourites[nursery->favoured++ % FAVOURITES] = nursery->running;
}

static const struct input *choose_parent(struct nursery *nursery) {
    uint32_t favourites = SR_MIN(nursery->favoured, FAVOURITES);
    if (favourites > 0 && sr_one_in(&nursery->random, 2))
        return &nursery->favourites[sr_random_below(&nursery->random, favourites)];
    for (;;) {
        const struct input *parent =
            &nursery->pool[sr_random_below(&nursery->random, nursery->count)];
        if (sr_random_below(&nursery->random, parent->stats.cost) < CHEAP_COST)
            return parent;
    }
}

static void breed(struct sr_mutation_loop *loop) {
    struct nursery *nursery = loop->nursery;
    const struct input *parent = choose_parent(nursery);
    struct sr_mutation mutation = {
        .target = &sr_targets[sr_random_below(&nursery->random, SR_TARGET_COUNT)],
        .adapter = loop->setup->adapter,
        .python = loop->setup->python,
    };
    sr_case_decode(&loop->test_case, slice_of(parent), NULL);
    for (uint64_t i = 1 + sr_random_below(&nursery->random, MAX_MUTATIONS); i > 0; i--) {
        mutation.seed = sr_random_next(&nursery->random);
        sr_mutate(&loop->test_case, &parent->stats, &mutation);
    }
    encode(loop, &loop->test_case, &nursery->running);
}

static bool note_new_features(struct sr_mutation_loop *loop) {
    uint64_t *seen = loop->nursery->seen;
    uint64_t counters[SR_COUNT_OF(loop->nursery->seen)] = {0};
    uint64_t fresh = 0;
    sr_features_note((uint8_t *)counters, &loop->execution);
    for (size_t i = 0; i < SR_COUNT_OF(counters); i++) {
        fresh |= counters[i] & ~seen[i];
        seen[i] |= counters[i];
    }
    return fresh != 0;
}

/* Returns whether the process is fit for more. */
static bool run_one(struct sr_mutation_loop *loop) {
    struct nursery *nursery = loop->nursery;
    const struct sr_outcome *outcome = loop->execution.outcome;
    struct input *kept = NULL;
    if (nursery->surveyed < nursery->count) {
        kept = &nursery->pool[nursery->surveyed++];
        nursery->running = *kept;
    } else {
        breed(loop);
    }
    nursery->executions++;
    sr_worker_note_progress(loop->worker);
    if (!sr_execution_run(&loop->execution, slice_of(&nursery->running)))
        return true;
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        nursery->verdicts[i] += outcome->verdicts[i];
    if (note_new_features(loop) && kept == NULL) {
        kept = find_room(nursery);
        *kept = nursery->running;
        nursery->surveyed = nursery->count;
    }
    if (kept != NULL)
        sr_run_stats_take(&kept->stats, &loop->execution, true);
    return !sr_outcome_needs_new_process(outcome);
}

static void run_job(void *context) {
    struct sr_mutation_loop *loop = context;
    const struct sr_execution *execution = &loop->execution;
    for (uint64_t work = 0; work < JOB_WORK && run_one(loop);)
        work += sr_work_of_run(execution->outcome) + sr_work_of_timeline(&execution->timeline);
}

struct sr_mutation_loop *sr_mutation_loop_new(const struct sr_setup *setup, uint64_t seed) {
    struct sr_mutation_loop *loop = sr_alloc(sizeof *loop);
    struct sr_fuzz_settings settings = {
        .adapter = setup->adapter, .python = setup->python, .strict = setup->strict};
    loop->setup = setup;
    loop->nursery = sr_shared_new(sizeof *loop->nursery);
    loop->nursery->random.state = seed;
    loop->worker = sr_worker_new(run_job, loop);
    sr_execution_init(&loop->execution, &sr_targets[SR_TARGET_ANY], &settings);
    loop->execution.options.keep_going = true; /* a crash may follow a wrong answer */
    loop->own_outcome = loop->execution.outcome;
    loop->execution.outcome = sr_worker_outcome(loop->worker);
    for (size_t i = 0; i < sr_layout_main_count(); i++)
        sr_mutation_loop_add(loop, &(struct sr_case){.layout = sr_layout_main(i)});
    return loop;
}

void sr_mutation_loop_free(struct sr_mutation_loop *loop) {
    loop->execution.outcome = loop->own_outcome;
    sr_execution_release(&loop->execution);
    sr_worker_free(loop->worker);
    sr_shared_free(loop->nursery, sizeof *loop->nursery);
    sr_case_release(&loop->test_case);
    sr_text_release(&loop->encoded);
    SR_RELEASE(loop->crashes);
    free(loop);
}

/* One crash often lies near another, but more cases of the same one would only slow the search. */
static void keep_first_crasher(struct sr_mutation_loop *loop, const struct sr_identity *identity) {
    struct nursery *nursery = loop->nursery;
    for (size_t i = 0; i < loop->crashes.count; i++)
        if (sr_identity_equal(&loop->crashes.items[i], identity))
            return;
    *SR_PUSH(loop->crashes) = *identity;
    if (nursery->surveyed == nursery->count) {
        *find_room(nursery) = nursery->running;
        nursery->surveyed = nursery->count;
    }
}

bool sr_mutation_loop_run(struct sr_mutation_loop *loop, struct sr_findings *findings,
                          const struct sr_crash **crash, const struct sr_case **crasher,
                          struct sr_error *error) {
    struct nursery *nursery = loop->nursery;
    struct sr_job_result result;
    sr_worker_do_job(loop->worker, &result);
    if (result.end == SR_JOB_BROKE) {
        *error = result.error;
        return false;
    }
    if (result.end != SR_JOB_DONE)
        nursery->verdicts[result.identity.verdict]++;
    if (result.end == SR_JOB_CRASHED)
        keep_first_crasher(loop, &result.identity);
    if (sr_outcome_needs_new_process(loop->execution.outcome))
        sr_worker_retire(loop->worker);
    sr_findings_count(findings, nursery->executions, nursery->verdicts);
    nursery->executions = 0;
    memset(nursery->verdicts, 0, sizeof nursery->verdicts);
    sr_case_decode(&loop->test_case, slice_of(&nursery->running), NULL);
    if (loop->setup->python != NULL)
        loop->test_case.layout = loop->setup->python;
    *crash = result.crash;
    *crasher = &loop->test_case;
    return true;
}
