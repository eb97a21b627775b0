/* The guilty read and store, in words. Private to src/report. */
#ifndef SR_REPORT_CAUSE_H
#define SR_REPORT_CAUSE_H

#include "report/blame.h"

/* Appends a sentence or two on the pair. Leaves the view anywhere. */
void sr_say_cause(struct sr_target_view *view, struct sr_text *text,
                  const struct sr_moments *moments, const struct sr_blame *blame);

#endif
