/* The sr_adapter over a session. Private to src/unwinders/profilers. */
#ifndef SR_UNWINDERS_PROFILERS_ADAPTER_H
#define SR_UNWINDERS_PROFILERS_ADAPTER_H

#include "unwinders/profilers/template.h"

/* Takes over *template, and ends the session of the one before. `folder` is for {folder}. */
const struct sr_adapter *sr_profiler_adapt(struct sr_template *template, const char *folder);

#endif
