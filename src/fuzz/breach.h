/* Turns a wrong answer into the crash that a fuzzing engine waits for. */
#ifndef SR_FUZZ_BREACH_H
#define SR_FUZZ_BREACH_H

#include "fuzz/execution.h"

/* Prints the case and its first finding on standard error, and aborts. */
_Noreturn void sr_breach_announce(const struct sr_execution *execution);

#endif
