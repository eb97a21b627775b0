/* dd-trace-py #17043. One chain of chunk copies serves every thread in turn. A thread whose chunk
 * has no predecessor must drop the rest of that chain. Otherwise an old copy stays attached, and
 * once its addresses are used for something else, a live frame is looked up in dead bytes. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "A generator is allocated where an ended thread's chunk was.",
    .script = "python 3.14\n"
              /* These sizes put w's frame exactly where c's was. */
              "code b extra-bytes=264\n"
              "code d extra-bytes=16100\n"
              "code w extra-bytes=64\n"
              "code x extra-bytes=64\n"
              "call a\n"
              "thread 2\n"
              "call b\n"
              "call c\n"
              "call d\n" /* spills into a second chunk */
              "sample\n" /* copies both */
              "exit\n"   /* unmaps both */
              "create x\n"
              "create w\n" /* pymalloc's new pool lies where the first chunk was */
              "thread 3\n"
              "resume w\n",
};
