/* dd-trace-py #16519, a SIGSEGV in production. The unwinder reads a chunk's header for its size,
 * and then copies that many bytes. In between, the chunk is unmapped and a larger one is mapped at
 * its address. The copy's own header now claims more than was copied, and an unwinder that takes
 * its bound from there reads a frame past the end of its buffer. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "A chunk doubles in size between the read of its header and the copy of its body.",
    .script = "python 3.12\n"
              "code a extra-bytes=8200\n"  /* two of these do not fit in one chunk */
              "code b extra-bytes=20000\n" /* this needs a chunk of 32 KiB */
              "code c\n"
              "call a times=2\n"
              "sample\n" /* the header says 16 KiB */
              "return\n"
              "call b\n"
              "call c\n" /* its frame lies past 16 KiB */
              "advance read=2 of=chunk\n",
};
