/* Turns a wrong answer into the crash that a fuzzing engine waits for. */
#ifndef SR_SEARCH_LIBFUZZER_BREACH_H
#define SR_SEARCH_LIBFUZZER_BREACH_H

#include "run/subject/subject.h"

/* Prints the case and this finding of it on standard error, and aborts. */
_Noreturn void sr_breach_announce(const struct sr_subject *subject,
                                  const struct sr_finding *finding);

#endif
