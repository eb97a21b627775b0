/* Breeds cases with the fuzzer's mutator, in a worker, and carries on past every crash. It keeps
 * the cases that reach a new state, so it needs no coverage build and suits any adapter. */
#ifndef SR_SEARCH_FUZZ_MUTATION_LOOP_H
#define SR_SEARCH_FUZZ_MUTATION_LOOP_H

#include "search/findings/findings.h"

struct sr_mutation_loop;

struct sr_mutation_loop *sr_mutation_loop_new(const struct sr_setup *setup, uint64_t seed);
void sr_mutation_loop_free(struct sr_mutation_loop *loop);

/* Offers a case to breed from. */
void sr_mutation_loop_add(struct sr_mutation_loop *loop, const struct sr_case *test_case);

/* Runs a little counted work, or until one crashes, and adds them to the counts of *findings.
 * Sets *crash to that crash or to null, and *crasher to its case. Both last until the next call.
 * The cases come in the same order on every run. False if the harness broke. */
bool sr_mutation_loop_run(struct sr_mutation_loop *loop, struct sr_findings *findings,
                          const struct sr_crash **crash, const struct sr_case **crasher,
                          struct sr_error *error);
/* The latest run's crash was a near miss. From now on, half the cases are bred from such. */
void sr_mutation_loop_favour_crasher(struct sr_mutation_loop *loop);

#endif
