/* cpython #157605. With many threads, one of them is nearly always between two states that make
 * sense. That costs one stack. An unwinder with a single status for the whole sample loses every
 * other thread's stack too, however still they stand. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "One thread is caught in mid-transition while another is at rest.",
    .script = "python 3.13\n"
              "call a\n"
              "thread 2\n"
              "call b\n"
              "code w\n"
              /* Making a generator pops its frame while that is still the current one. */
              "sample stores=34\n"
              "create w\n",
};
