/* A profiler drops its caches when it is told to stop, to restart or to upload, and the order
 * comes on some other thread. That thread must leave the clearing to the sampler. If it clears the
 * state itself, the sampler goes on with its walk in freed memory. */
#include "bugs/bugs.h"
#include "search/scenario/sampler.h"

static void clear_caches(struct sr_sampler *sampler) {
    if (SR_BUG(STATE_CLEARED_MID_SAMPLE))
        sr_sampler_reset(sampler);
    else
        sampler->reset_wanted = true;
}

const struct sr_scenario SR_SCENARIO = {
    .summary = "Another thread wants the unwinder's caches cleared while it samples.",
    .script = "python 3.13\n"
              "call a\n"
              "sample\n"
              "call b\n"
              "sample\n" /* the order comes here */
              "return\n"
              "call c\n",
    .meanwhile = clear_caches,
};
