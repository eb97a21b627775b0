/* Reads and writes of the target, by process_vm_readv and _writev or through its mem file. */
#ifndef SR_UNWINDERS_PROFILERS_INTERCEPT_MEMORY_H
#define SR_UNWINDERS_PROFILERS_INTERCEPT_MEMORY_H

#include "unwinders/profilers/interceptor.h"

void sr_intercept_access(struct sr_interceptor *interceptor, const struct sr_call *call,
                         struct sr_host *host);

#endif
