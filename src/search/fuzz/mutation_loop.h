/* The fuzzing engine for an unwinder that has no coverage build. It runs the mutator in a worker,
 * and keeps the inputs that reach a new state or make the unwinder read or answer in a new way.
 * They lie in shared memory, so it carries on past a crash. A seed gives the same inputs on every
 * run. */
#ifndef SR_SEARCH_FUZZ_MUTATION_LOOP_H
#define SR_SEARCH_FUZZ_MUTATION_LOOP_H

#include "run/isolate/worker.h"
#include "search/mutate/execution.h"

/* Set the first three members, and zero the rest. Retire the worker after a change to them. */
struct sr_mutation_loop {
    struct sr_fuzz_settings settings;
    const char *corpus; /* a folder for the inputs that it keeps, or null */
    bool avoids_deaths; /* it seldom runs the steps that have often crashed or spun */
    struct sr_worker *worker;
    struct sr_input_pool *pool;
    SR_ARRAY(struct sr_identity) crashes;
};

/* The worker is borrowed, and its job calls sr_mutation_loop_run. */
void sr_mutation_loop_init(struct sr_mutation_loop *loop, struct sr_worker *worker, uint64_t seed);
void sr_mutation_loop_release(struct sr_mutation_loop *loop);

/* Offers a case to mutate. It first runs as it is. */
void sr_mutation_loop_add(struct sr_mutation_loop *loop, const struct sr_case *test_case,
                          const struct sr_fuzz_target *target);
/* Before the first run: the shortest of those go first, for a search that may not get through all.
 */
void sr_mutation_loop_sort(struct sr_mutation_loop *loop);

/* In the worker's child: runs inputs for this much work, as in work.h, or up to the tally's limit,
 * or until one has a finding. */
void sr_mutation_loop_run(struct sr_mutation_loop *loop, uint64_t work);
/* Call it after each job. Returns the latest input, for SR_TARGET_ANY, until the next job. */
struct sr_slice sr_mutation_loop_end_job(struct sr_mutation_loop *loop,
                                         const struct sr_job_result *result);
/* The latest input was a near miss. From now on, half the inputs are mutants of such. */
void sr_mutation_loop_favour_latest(struct sr_mutation_loop *loop);
/* The same for the case that was offered last. */
void sr_mutation_loop_favour_added(struct sr_mutation_loop *loop);

#endif
