/* dd-trace-py #4895. From 3.11 a PyFrameObject is only a handle on the interpreter's own frame.
 * While that frame lives, f_back and f_lineno stay empty, and the getters work them out on demand.
 * A profiler that reads the members, as was right up to 3.10, sees a task with no callers, at
 * line 0. The switch is in src/search/scenario/embedded/walker.c. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "A running task's frame is asked for its caller and its line.",
    .python = "async def main():\n"
              "    await asyncio.sleep(0)\n" /* from here the event loop is its caller */
              "    for _ in range(20000):\n"
              "        pass\n"
              "    sample()\n",
};
