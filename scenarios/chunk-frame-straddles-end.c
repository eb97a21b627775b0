/* dd-trace-py #16631. A frame that starts inside the copy of a chunk need not end there. Here the
 * leaf lies across the middle of a chunk of 32 KiB, which gives way to one of 16 KiB just before it
 * is copied. An unwinder that checks only where the frame starts reads past its buffer. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "The copy of a chunk ends in the middle of the running frame.",
    .script = "python 3.13.0\n"            /* later releases keep a popped chunk mapped */
              "code a extra-bytes=8200\n"  /* two of these do not fit in one chunk */
              "code b extra-bytes=16216\n" /* ends just short of 16 KiB, in a chunk of 32 */
              "code c\n"
              "call a\n"
              "call b\n"
              "call c\n"
              "sample\n"
              "return times=2\n"
              "call a\n" /* 16 KiB at the same address, and nothing after it */
              "advance read=2 of=chunk\n",
};
