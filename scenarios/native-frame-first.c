/* cpython #157605. When C calls Python, as sorted() calls its key function, an entry frame goes
 * between the two. Just after the function returns, that entry frame is on top of the stack. The
 * right answer is a <native> leaf with its callers, and not an error. */
#include "search/scenario/scenario.h"

const struct sr_scenario SR_SCENARIO = {
    .summary = "A function that C called has returned, and its entry frame is on top.",
    .script = "python 3.15\n"
              "call a\n"
              "call b via=c\n"
              "sample stores=7\n" /* b is popped, and the entry frame not yet */
              "return\n",
};
