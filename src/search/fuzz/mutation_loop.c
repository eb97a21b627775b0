#include "search/fuzz/mutation_loop.h"

#include <string.h>

#include "base/file.h"
#include "layout/catalog.h"
#include "run/subject/work.h"
#include "search/fuzz/costly_steps.h"
#include "search/mutate/features.h"
#include "search/mutate/mutator.h"
#include "search/mutate/operands.h"
#include "search/mutate/sweep.h"

enum {
    POOL_SIZE = 4096,
    POOL_INPUT_LIMIT = 2048, /* bytes, for SR_FUZZ_STEPS steps */
    MAX_MUTATIONS = 3,
    FAVOURITES = 8,
    /* A parent that costs more than this is passed over in proportion. In events: a few hundred
     * microseconds. */
    CHEAP_COST = 4000,
    /* Recording this many stores takes about as long as all that is done with a short program. */
    STORES_PER_PROGRAM = 200000,
};

struct pooled_input {
    uint32_t length;
    char bytes[POOL_INPUT_LIMIT];
    struct sr_run_stats stats;
};

struct sr_input_pool {
    struct sr_random random;
    uint32_t count, tried; /* the inputs that were offered run once as they are */
    struct pooled_input inputs[POOL_SIZE];
    struct pooled_input favourites[FAVOURITES]; /* the latest ones */
    uint32_t favoured;
    struct pooled_input latest;
    struct sr_costly_steps costly;
    uint64_t seen[SR_FEATURE_COUNTERS / sizeof(uint64_t)];
};

static struct sr_slice bytes_of(const struct pooled_input *input) {
    return (struct sr_slice){input->bytes, input->length};
}

static void encode_input(const struct sr_case *test_case, const struct sr_fuzz_target *target,
                         struct pooled_input *input) {
    struct sr_text encoded = {0};
    sr_case_encode(&encoded, test_case, target, POOL_INPUT_LIMIT);
    *input = (struct pooled_input){.length = (uint32_t)encoded.length};
    memcpy(input->bytes, encoded.bytes, input->length);
    sr_text_release(&encoded);
}

static struct pooled_input *find_room(struct sr_input_pool *pool) {
    if (pool->count == POOL_SIZE)
        return &pool->inputs[sr_random_below(&pool->random, POOL_SIZE)];
    return &pool->inputs[pool->count++];
}

void sr_mutation_loop_add(struct sr_mutation_loop *loop, const struct sr_case *test_case,
                          const struct sr_fuzz_target *target) {
    if ((test_case->layout != NULL || loop->settings.fixed != NULL) &&
        test_case->steps.count <= SR_FUZZ_STEPS)
        encode_input(test_case, target, find_room(loop->pool));
}

void sr_mutation_loop_init(struct sr_mutation_loop *loop, struct sr_worker *worker, uint64_t seed) {
    const struct sr_setup *setup = loop->settings.setup;
    loop->worker = worker;
    loop->pool = sr_shared_new(sizeof *loop->pool);
    loop->pool->random.state = seed;
    for (size_t i = 0; i < (loop->settings.fixed != NULL ? 1 : sr_layout_main_count()); i++)
        if (loop->settings.fixed != NULL || !setup->is_profiler ||
            sr_setup_supports(setup, sr_layout_main(i)))
            sr_mutation_loop_add(loop, &(struct sr_case){.layout = sr_layout_main(i)},
                                 &sr_targets[SR_TARGET_RACE]);
}

static int compare_inputs(const void *left, const void *right) {
    const struct pooled_input *a = left, *b = right;
    return a->length != b->length ? (int)a->length - (int)b->length
                                  : memcmp(a->bytes, b->bytes, a->length);
}

void sr_mutation_loop_sort(struct sr_mutation_loop *loop) {
    qsort(loop->pool->inputs, loop->pool->count, sizeof *loop->pool->inputs, compare_inputs);
}

void sr_mutation_loop_release(struct sr_mutation_loop *loop) {
    sr_shared_free(loop->pool, sizeof *loop->pool);
    SR_RELEASE(loop->crashes);
}

void sr_mutation_loop_favour_latest(struct sr_mutation_loop *loop) {
    struct sr_input_pool *pool = loop->pool;
    pool->favourites[pool->favoured++ % FAVOURITES] = pool->latest;
}

void sr_mutation_loop_favour_added(struct sr_mutation_loop *loop) {
    loop->pool->latest = loop->pool->inputs[loop->pool->count - 1];
    sr_mutation_loop_favour_latest(loop);
}

static const struct pooled_input *choose_parent(struct sr_input_pool *pool) {
    uint32_t favourites = SR_MIN(pool->favoured, FAVOURITES);
    if (favourites > 0 && sr_one_in(&pool->random, 2))
        return &pool->favourites[sr_random_below(&pool->random, favourites)];
    for (;;) {
        const struct pooled_input *parent =
            &pool->inputs[sr_random_below(&pool->random, pool->count)];
        if (sr_random_below(&pool->random, parent->stats.cost) < CHEAP_COST)
            return parent;
    }
}

/* False if it would most likely only crash again. */
static bool make_mutant(struct sr_input_pool *pool, const struct sr_execution *execution) {
    static struct sr_case mutant; /* lasts as long as the child */
    const struct sr_fuzz_settings *settings = &execution->settings;
    const struct pooled_input *parent = choose_parent(pool);
    struct sr_mutation mutation = {settings->target, settings->setup, settings->fixed, 0};
    if (mutation.target == NULL)
        mutation.target = sr_pick_target(bytes_of(parent), sr_random_next(&pool->random));
    sr_subject_decode(&execution->subject, bytes_of(parent), NULL, &mutant);
    /* A second mutation could replace a visit before it had run. */
    uint64_t count =
        settings->fixed != NULL ? 1 : 1 + sr_random_below(&pool->random, MAX_MUTATIONS);
    for (; count > 0; count--) {
        mutation.seed = sr_random_next(&pool->random);
        sr_mutate(&mutant, &parent->stats, &mutation);
    }
    settings->tally->mutations++;
    encode_input(&mutant, mutation.target, &pool->latest);
    return sr_costly_steps_admit(&pool->costly, &mutant, &pool->random);
}

static bool has_new_features(struct sr_input_pool *pool, struct sr_execution *execution) {
    uint64_t counters[SR_COUNT_OF(pool->seen)] = {0};
    uint64_t fresh = 0;
    sr_features_note((uint8_t *)counters, execution);
    sr_features_note_behaviour((uint8_t *)counters, execution);
    for (size_t i = 0; i < SR_COUNT_OF(counters); i++) {
        fresh |= counters[i] & ~pool->seen[i];
        pool->seen[i] |= counters[i];
    }
    return fresh != 0;
}

static struct pooled_input *keep_latest(struct sr_input_pool *pool) {
    struct pooled_input *kept = find_room(pool);
    *kept = pool->latest;
    pool->tried = pool->count;
    return kept;
}

static void save_input(const char *folder, const struct pooled_input *input) {
    struct sr_text path = {0};
    struct sr_error ignored; /* the campaign checks the folder at its end */
    sr_file_save_new(folder, "input", "", bytes_of(input), &path, &ignored);
    sr_text_release(&path);
}

/* Makes the latest input the last program again, under another schedule. */
static bool reschedule(struct sr_input_pool *pool, struct sr_sweep *sweep,
                       const struct sr_execution *execution) {
    static struct sr_case rescheduled; /* lasts as long as the child */
    if (!sr_sweep_next(sweep, execution, &pool->random, &rescheduled))
        return false;
    encode_input(&rescheduled, execution->target, &pool->latest);
    return true;
}

/* A step that is cheap in the model, such as a new interpreter, can take CPython millions. */
static void note_long_program(struct sr_input_pool *pool, const struct sr_subject *subject) {
    uint64_t loss = sr_timeline_end(&subject->timeline) / STORES_PER_PROGRAM;
    if (subject->test_case.real && loss > 1)
        sr_costly_steps_note_loss(&pool->costly, &subject->test_case, loss);
}

/* Returns whether the job may go on. */
static bool run_next_input(struct sr_mutation_loop *loop, struct sr_execution *execution) {
    static struct sr_sweep sweep; /* these last as long as the child */
    static bool program_is_kept;
    static struct sr_case offered;
    struct sr_input_pool *pool = loop->pool;
    struct pooled_input *kept = NULL;
    bool sweeping = reschedule(pool, &sweep, execution);
    if (!sweeping && pool->tried < pool->count) {
        kept = &pool->inputs[pool->tried++];
        pool->latest = *kept;
        sr_subject_decode(&execution->subject, bytes_of(kept), NULL, &offered);
        if (!sr_costly_steps_admit(&pool->costly, &offered, &pool->random))
            return true;
    } else if (!sweeping) {
        while (!make_mutant(pool, execution))
            continue;
    }
    sr_worker_note_progress(loop->worker);
    const struct sr_finding *finding = sr_execution_test(execution, bytes_of(&pool->latest));
    bool fresh = execution->ran && has_new_features(pool, execution);
    /* One schedule for each program, or the longest programs would fill the pool. */
    program_is_kept = kept != NULL || (sweeping && program_is_kept);
    if (fresh && !program_is_kept) {
        program_is_kept = true;
        kept = keep_latest(pool);
        if (loop->corpus != NULL)
            save_input(loop->corpus, kept);
    }
    if (kept != NULL)
        sr_run_stats_take(&kept->stats, execution);
    if (execution->ran && sr_subject_is_slow(&execution->subject)) {
        if (!sweeping) {
            note_long_program(pool, &execution->subject);
            sr_sweep_begin(&sweep, execution);
        }
        sr_sweep_count(&sweep, execution, fresh);
    }
    return finding == NULL && !sr_outcome_needs_new_process(execution->outcome);
}

void sr_mutation_loop_run(struct sr_mutation_loop *loop, uint64_t work) {
    static struct sr_execution execution; /* lasts as long as the child */
    const struct sr_fuzz_tally *tally = loop->settings.tally;
    if (execution.runner == NULL)
        sr_execution_init(&execution, &loop->settings, sr_worker_outcome(loop->worker));
    for (uint64_t done = 0;
         done < work && tally->executions < tally->limit && run_next_input(loop, &execution);)
        done += sr_work_of_run(execution.outcome) +
                sr_work_of_timeline(&execution.subject.timeline) +
                (sr_subject_is_slow(&execution.subject) ? SR_PROFILER_WORK : 0);
}

/* One crash often lies near another, but more cases of the same one would only slow the search. */
static void keep_first_crasher(struct sr_mutation_loop *loop, const struct sr_identity *identity) {
    for (size_t i = 0; i < loop->crashes.count; i++)
        if (sr_identity_equal(&loop->crashes.items[i], identity))
            return;
    *SR_PUSH(loop->crashes) = *identity;
    if (loop->pool->tried == loop->pool->count)
        keep_latest(loop->pool);
}

static void note_death(struct sr_mutation_loop *loop, uint64_t work) {
    struct sr_subject decoder = {loop->settings.setup, .fixed = loop->settings.fixed != NULL};
    struct sr_case test_case = {0};
    sr_subject_decode(&decoder, bytes_of(&loop->pool->latest), NULL, &test_case);
    sr_costly_steps_note_loss(&loop->pool->costly, &test_case, work);
    sr_case_release(&test_case);
}

struct sr_slice sr_mutation_loop_end_job(struct sr_mutation_loop *loop,
                                         const struct sr_job_result *result) {
    if (result->end == SR_JOB_CRASHED)
        keep_first_crasher(loop, &result->identity);
    if (loop->avoids_deaths && (result->end == SR_JOB_CRASHED || result->end == SR_JOB_SPUN))
        note_death(loop, result->end == SR_JOB_CRASHED ? SR_CRASH_WORK : SR_SPIN_WORK);
    if (sr_outcome_needs_new_process(sr_worker_outcome(loop->worker)))
        sr_worker_retire(loop->worker);
    return bytes_of(&loop->pool->latest);
}
