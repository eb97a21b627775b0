/* dd-trace-py #4901. PyFrame_GetBack and PyFrame_GetCode return new references, where the members
 * that they replaced gave borrowed ones. A walker that keeps them keeps every frame that it has
 * ever seen, and with each its locals. The switch is in src/search/scenario/embedded/walker.c. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "A task is sampled in several turns of its event loop, whose frames then return.",
    .python = "async def main():\n"
              "    for turn in range(4):\n"
              "        for _ in range(5000):\n"
              "            pass\n"
              "        sample()\n"
              /* The loop's frames below the task return, and the next turn has new ones. */
              "        await asyncio.sleep(0)\n",
};
