/* From the input that ended a fuzzer to a finding. */
#ifndef SR_SEARCH_FUZZ_FUZZER_TRIAGE_H
#define SR_SEARCH_FUZZ_FUZZER_TRIAGE_H

#include "engine/case/bytes.h"
#include "search/findings/findings.h"
#include "search/fuzz/fuzzer.h"

/* Runs that input alone, and adds what it gives to *findings, shrunk and saved.
 * If it gives nothing, the input and the fuzzer's log are saved in setup->out and listed as they
 * are, unless the fuzzer had only starved. False if the harness is at fault. */
bool sr_fuzzer_triage(struct sr_findings *findings, const struct sr_fuzzer_result *result,
                      const struct sr_fuzz_target *target, const struct sr_setup *setup,
                      struct sr_error *error);

#endif
