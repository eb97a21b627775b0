/* dd-trace-py #4895, by inference from its fix. A walker owns the callers that PyFrame_GetBack
 * gives it, but has only borrowed the first frame, a task's. If it releases that one too, the frame
 * object is freed while the coroutine still points at it. The switch is in
 * src/search/scenario/embedded/walker.c. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "A task's frame is borrowed for one sample, and asked for again in the next.",
    .python = "async def main():\n"
              "    sample()\n" /* makes the frame object */
              "    await asyncio.sleep(0)\n"
              "    for _ in range(20000):\n"
              "        pass\n"
              "    sample()\n", /* gets the same one back from the coroutine */
};
