/* The guilty read and store, in words. Private to src/report. */
#ifndef SR_REPORT_CAUSE_H
#define SR_REPORT_CAUSE_H

#include "report/blame.h"

/* Appends a sentence or two on the pair. Leaves the view anywhere. */
void sr_say_cause(struct sr_target_view *view, struct sr_text *text,
                  const struct sr_moments *moments, const struct sr_blame *blame);
/* Replaces the text, for a finding on `target` that an adapter does not have on `own`, which is the
 * layout of the release that it was built for. */
void sr_say_release_cause(struct sr_text *text, uint32_t built_for, const struct sr_layout *own,
                          const struct sr_layout *target);

/* The field that it names, or SR_NO_FIELD. */
enum sr_field sr_guilty_field(struct sr_target_view *view, const struct sr_moments *moments,
                              const struct sr_blame *blame);

#endif
