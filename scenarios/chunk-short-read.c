/* process_vm_readv stops at the first unmapped page, and returns how far it got. Here a chunk of
 * 32 KiB gives way to one of 16 KiB while the unwinder is between its header and its body, so the
 * kernel really does stop half way. The rest of the buffer still holds the last sample's frames,
 * and an unwinder that ignores the count reports a function that has long since returned. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "Half of a chunk is unmapped just before it is copied.",
    .script = "python 3.14.0\n"            /* later releases keep a popped chunk mapped */
              "code a extra-bytes=8200\n"  /* two of these do not fit in one chunk */
              "code b extra-bytes=20000\n" /* this needs a chunk of 32 KiB */
              "code c\n"
              "code d\n"
              "call a\n"
              "call b\n"
              "call c\n"
              "sample\n" /* leaves c in the second half of the buffer */
              "return\n"
              "call d\n" /* in c's place */
              "sample\n"
              "return times=2\n"
              "call a\n" /* 16 KiB at the same address, and nothing after it */
              "advance read=2 of=chunk\n",
};
