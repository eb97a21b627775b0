/* One job of a campaign: a worker that runs slices on libFuzzer, or else on the mutation loop. */
#ifndef SR_SEARCH_FUZZ_FUZZER_H
#define SR_SEARCH_FUZZ_FUZZER_H

#include "search/fuzz/fuzzer_order.h"
#include "search/fuzz/mutation_loop.h"

/* It points into itself, so do not copy or move one. */
struct sr_fuzzer {
    struct sr_worker *worker;
    struct sr_fuzz_tally *tally; /* of the latest slice */
    struct sr_fuzzer_result *result;

    struct sr_fuzzer_order order;
    int tally_file;
    struct sr_mutation_loop loop;
    struct sr_setup loop_setup;
    struct sr_accepted loop_accepted;
    uint64_t loop_order_hash; /* of what the loop's child was forked with */
};

/* Release it even after a failure. */
bool sr_fuzzer_init(struct sr_fuzzer *fuzzer, struct sr_error *error);
void sr_fuzzer_release(struct sr_fuzzer *fuzzer);

/* Makes the order, whose tally it sets, the worker's next job. */
bool sr_fuzzer_prepare(struct sr_fuzzer *fuzzer, const struct sr_fuzzer_order *order,
                       struct sr_error *error);
/* Asks it to end after the input that it is running. */
void sr_fuzzer_stop(struct sr_fuzzer *fuzzer);
/* Completes `result` after the job. False if the harness broke. */
bool sr_fuzzer_finish(struct sr_fuzzer *fuzzer, const struct sr_job_result *job,
                      struct sr_error *error);

#endif
