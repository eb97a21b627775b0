/* From the input that ended a fuzzer to a finding. */
#ifndef SR_SEARCH_FUZZ_FUZZER_TRIAGE_H
#define SR_SEARCH_FUZZ_FUZZER_TRIAGE_H

#include "search/findings/findings.h"
#include "search/fuzz/fuzzer.h"

/* Runs that input alone, and adds what it gives to *findings, shrunk and saved. `subject` is the
 * one whose schedules are fuzzed, or null. If the input gives nothing, it and the fuzzer's log are
 * saved in the setup's `out` and listed as they are, unless the fuzzer had only starved. False if
 * the harness is at fault. */
bool sr_fuzzer_triage(struct sr_findings *findings, const struct sr_fuzzer *fuzzer,
                      const struct sr_job_result *job, const struct sr_subject *subject,
                      struct sr_error *error);
/* The same for each input that the fuzzer held. */
bool sr_fuzzer_triage_held(struct sr_findings *findings, const struct sr_fuzzer *fuzzer,
                           const struct sr_subject *subject, struct sr_error *error);

#endif
