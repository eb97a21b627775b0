/* dd-trace-py #19641. From 3.14 an interpreter counts the code objects that it frees, so a cache
 * can be trusted for as long as the count stands. But each interpreter has its own count. An
 * unwinder that watches only the main one misses what a subinterpreter frees. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "A subinterpreter frees cached code, and new code takes its address.",
    .script = "python 3.14\n"
              "call b\n"
              "thread 2 interpreter=1\n"
              "call a\n"
              "sample\n" /* caches a */
              "return\n"
              "code a\n" /* frees a, and makes a_2: the main interpreter's count stands still */
              "call a\n",
};
