/* For a finding that needs no race: which value it depends on. Private to src/report. */
#ifndef SR_REPORT_MISREAD_H
#define SR_REPORT_MISREAD_H

#include "report/experiment.h"
#include "report/guilty_pair.h"

/* Changes each value that the last sample read, the latest first, until the wrong part of the
 * answer changes too. If none does that, it blames the likeliest read, with no proof. */
struct sr_blame sr_blame_misread(struct sr_experiments *experiments,
                                 const struct sr_moments *moments);

/* That read: the last about the first wrong frame's true code, or simply the last. */
struct sr_blame sr_blame_last_read(const struct sr_target_view *view,
                                   const struct sr_moments *moments,
                                   const struct sr_judgement *judgement);

#endif
