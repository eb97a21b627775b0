/* What stands behind a fuzzing engine's hooks. Use a harness from one thread. */
#ifndef SR_SEARCH_LIBFUZZER_HARNESS_H
#define SR_SEARCH_LIBFUZZER_HARNESS_H

#include "search/mutate/features.h"

struct sr_harness;

/* Copies *settings, which name a target. The harness sets the engine's extra `counters`, and never
 * clears them. */
struct sr_harness *sr_harness_new(const struct sr_fuzz_settings *settings,
                                  uint8_t counters[SR_FEATURE_COUNTERS]);
void sr_harness_free(struct sr_harness *harness);

/* Runs and counts one input. Returns its first finding that is not accepted, or null. */
const struct sr_finding *sr_harness_test(struct sr_harness *harness, struct sr_slice input);
/* Of the latest input. */
const struct sr_subject *sr_harness_subject(const struct sr_harness *harness);

/* Both return a new input of at most `limit` bytes, which lasts until the next call. They may run
 * `input` again, uncounted, to see what it does. */
struct sr_slice sr_harness_mutate(struct sr_harness *harness, struct sr_slice input, size_t limit,
                                  uint64_t seed);
struct sr_slice sr_harness_cross_over(struct sr_harness *harness, struct sr_slice input,
                                      struct sr_slice donor, size_t limit, uint64_t seed);

#endif
