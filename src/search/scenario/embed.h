/* Runs a Python scenario in the helper program that embeds CPython. */
#ifndef SR_SEARCH_SCENARIO_EMBED_H
#define SR_SEARCH_SCENARIO_EMBED_H

#include "base/text.h"
#include "search/scenario/tally.h"

/* Replaces *tally, and appends what the helper printed to *log. False if it could not run. */
bool sr_embed_play(const char *source, uint64_t free_samples, struct sr_tally *tally,
                   struct sr_text *log, struct sr_error *error);

#endif
