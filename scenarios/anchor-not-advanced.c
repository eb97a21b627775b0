/* cpython #151436, a bug in the interpreter. A profiler plants last_profiled_frame on a frame, and
 * takes that frame's callers from its cache for as long as the anchor stays. So the interpreter
 * must move the anchor whenever the frame leaves the chain. If a yield does not, and another
 * function resumes the generator, that function is erased and its time goes to the first. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "An anchored generator yields to one caller and is resumed by another.",
    .script = "python 3.15\n"
              "call a\n"
              "resume w via=loop\n"
              "call c\n"
              "sample\n" /* plants the anchor on c, and caches c < w < a */
              "return\n" /* the anchor sinks to w */
              "yield\n"  /* and should sink to a */
              "call b\n"
              "resume w via=loop\n",
};
