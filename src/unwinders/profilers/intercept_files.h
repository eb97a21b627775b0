/* The entries of /proc/PID in which the stand-in must look like the recorded process: maps, exe
 * and mem. Every other entry is the stand-in's own. */
#ifndef SR_UNWINDERS_PROFILERS_INTERCEPT_FILES_H
#define SR_UNWINDERS_PROFILERS_INTERCEPT_FILES_H

#include "unwinders/profilers/interceptor.h"

void sr_intercept_open(struct sr_interceptor *interceptor, const struct sr_call *call,
                       const struct sr_host *host);
void sr_intercept_readlink(struct sr_interceptor *interceptor, const struct sr_call *call);
/* Whether the call opens or follows `maps` or `exe`. */
bool sr_intercept_shows_target(const struct sr_interceptor *interceptor,
                               const struct sr_call *call);
/* Our descriptor for the mem file that a read or a write names, or -1 if it names another file. */
int sr_intercept_mem_file(const struct sr_interceptor *interceptor, const struct sr_call *call);

#endif
