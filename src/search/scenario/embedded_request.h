/* Between the command and the program that embeds CPython. That program is started as
 * `PROGRAM DESCRIPTOR SOURCE`, and the descriptor's file holds one of these for both to map. It
 * exits with 0 whatever the tally says, or with 3 and one line if Python cannot run. */
#ifndef SR_SEARCH_SCENARIO_EMBEDDED_REQUEST_H
#define SR_SEARCH_SCENARIO_EMBEDDED_REQUEST_H

#include "search/scenario/tally.h"

struct sr_embedded_request {
    uint64_t bugs;
    uint64_t free_samples; /* 0 for a stepped run */
    struct sr_tally tally;
};

#endif
