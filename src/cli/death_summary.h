/* The few lines of a crash's log that a story quotes. */
#ifndef SR_CLI_DEATH_SUMMARY_H
#define SR_CLI_DEATH_SUMMARY_H

#include "run/isolate/sandbox.h"

/* Appends what the sanitizer or the profiler said, the top frames, and those of any free. */
void sr_summarise_death(struct sr_text *text, const struct sr_trial *trial);

#endif
