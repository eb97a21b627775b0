/* Runs a libFuzzer program for one slice. All that passes between the two is in memory, so a full
 * disk cannot lose a finding. */
#ifndef SR_SEARCH_FUZZ_FUZZER_PROGRAM_H
#define SR_SEARCH_FUZZ_FUZZER_PROGRAM_H

#include "search/fuzz/fuzzer_order.h"

/* Call it in a worker's child, since it leaves files open. `tally_file` holds the order's tally.
 * The program's log goes to standard error. False if it never ran an input, or died of none. */
bool sr_fuzzer_program_run(const struct sr_fuzzer_order *order, int tally_file,
                           struct sr_fuzzer_result *result, struct sr_error *error);

#endif
