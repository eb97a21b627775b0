/* cpython #157605. In 3.15 every chain ends in a base frame that lies in the thread state. A thread
 * that runs no Python, as after _thread.start_new_thread(time.sleep, (100,)), has only that frame.
 * It is a valid empty stack, but an unwinder that wants a Python frame first calls it an error. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "A thread holds a thread state and runs no Python.",
    .script = "python 3.15\n"
              "call a\n"
              "sample\n"
              "thread 2\n", /* and there it stays */
};
