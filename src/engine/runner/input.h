/* What a fuzzer's input means for one unwinder. Fuzzers and replays must agree on it. */
#ifndef SR_ENGINE_RUNNER_INPUT_H
#define SR_ENGINE_RUNNER_INPUT_H

#include "engine/case/bytes.h"
#include "engine/runner/host.h"

/* The built-in build `wanted`, or the next that the adapter has. `wanted` again if it has none. */
const struct sr_layout *sr_supported_build(const struct sr_adapter *adapter,
                                           const struct sr_layout *wanted);

/* sr_case_decode, on the build `python` unless that is null. Otherwise a build that the adapter
 * lacks gives way to the next built-in one that it has, so that every seed serves every unwinder.
 */
void sr_input_decode(struct sr_case *test_case, struct sr_slice input,
                     const struct sr_fuzz_target *target, const struct sr_adapter *adapter,
                     const struct sr_layout *python);

#endif
