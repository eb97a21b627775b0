/* The sr_adapter of the selected profiler, over a session. */
#ifndef SR_UNWINDERS_PROFILERS_ADAPTER_H
#define SR_UNWINDERS_PROFILERS_ADAPTER_H

#include "unwinders/profilers/template.h"

/* Takes over *template, and ends the session of the one before. `folder` is for {folder}. */
const struct sr_adapter *sr_profiler_adapt(struct sr_template *template, const char *folder);
/* Appends the shell command that a person would type to run it on a live process of `python`, with
 * {pid} where the process's id goes. */
void sr_profiler_live_command(const char *python, struct sr_text *text);

#endif
