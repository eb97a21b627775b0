/* An unwinder's state is its buffers and its caches, and belongs to one thread at a time. Here a
 * second sampler, such as a memory profiler beside a CPU profiler, starts a sample while the first
 * is in the middle of one. With a state each, neither notices. With one between them, TSan reports
 * a data race inside the unwinder, even where both stacks come out right. */
#include "bugs/bugs.h"
#include "search/scenario/sampler.h"

static void sample_too(struct sr_sampler *first) {
    struct sr_sampler *second = sr_sampler_new(first->run);
    if (SR_BUG(STATE_SHARED_BY_SAMPLERS))
        second->state = first->state;
    else
        sr_sampler_reset(second);
    sr_sampler_take(second, NULL);
    sr_sampler_free(second);
}

const struct sr_scenario SR_SCENARIO = {
    .summary = "A second thread samples while the first is in mid-sample.",
    .script = "python 3.13\n"
              "call a\n"
              "sample\n"
              "thread 2\n"
              "call b\n"
              "call c\n"
              "sample\n" /* the second sampler cuts in here */
              "return\n",
    .meanwhile = sample_too,
    .wants_tsan = true,
};
