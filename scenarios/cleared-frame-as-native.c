/* cpython #157605, which saw it in 0.3% of samples. The unwinder reads the current-frame pointer.
 * That frame returns, and from 3.14 this clears its executable and leaves its `previous`. Then the
 * frame is read. With no code and a good caller it looks like an entry frame, and becomes a false
 * <native> leaf. Only its owner tells them apart. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "The current frame returns between the read of its address and of its fields.",
    .script = "python 3.14\n"
              "call a\n"
              "call b\n"
              "sample\n" /* the thread state says b */
              "return\n"
              "advance read=1 of=chunk\n",
};
