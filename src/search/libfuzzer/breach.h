/* Turns a wrong answer into the crash that a fuzzing engine waits for. */
#ifndef SR_SEARCH_LIBFUZZER_BREACH_H
#define SR_SEARCH_LIBFUZZER_BREACH_H

#include "search/mutate/execution.h"

/* Prints the case and its first finding on standard error, and aborts. */
_Noreturn void sr_breach_announce(const struct sr_execution *execution);

#endif
