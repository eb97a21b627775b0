/* dd-trace-py #16634 and #19641. Code that is compiled, run and dropped, as by eval or a template
 * engine, leaves a block that pymalloc hands straight to the next such code. The names' strings are
 * reused in the same way, and the first line is 1 for both. A cache that knows code by its address
 * goes on reporting the old function. No race is needed. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "Cached code is freed, and new code takes its address.",
    .script = "python 3.13\n"
              "call b\n"
              "call a\n"
              "sample\n" /* caches a */
              "return\n"
              "code a\n" /* frees a, and makes a_2 in its place */
              "call a\n",
};
