/* Picks the read and the store that explain a finding, and proves that by experiment where it can.
 * Private to src/report. */
#ifndef SR_REPORT_BLAME_H
#define SR_REPORT_BLAME_H

#include "report/guilty_pair.h"

/* `judgement` is of the last sample. Leaves the view anywhere. */
struct sr_blame sr_blame_find(struct sr_target_view *view, const struct sr_moments *moments,
                              const struct sr_judgement *judgement);

#endif
