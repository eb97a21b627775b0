/* echion #85, by inference from its fix. An unwinder inside the target's own process can follow a
 * pointer from its copy as if it were a local one, and it works until the day that the memory is
 * gone. Here it is never gone, so only a sanitizer can tell. TSan sees a race with the target
 * thread's stores, and ASan sees a read of memory that the harness has poisoned. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "A frame's caller lies outside every chunk, in memory that the target changes.",
    .script = "python 3.13\n"
              "call a\n"
              "resume w\n" /* its frame is on the heap, and its entry frame on the C stack */
              "sample\n"
              "yield\n"
              "call b via=c\n",
};
