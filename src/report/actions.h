/* The words for what the target does. Names come from the truth, and a case adds only the verbs.
 * Private to src/report. */
#ifndef SR_REPORT_ACTIONS_H
#define SR_REPORT_ACTIONS_H

#include "report/target_view.h"

/* "thread 1 returns from f; chunk 1 is unmapped". The view may stand anywhere. */
void sr_say_action(struct sr_target_view *view, struct sr_text *text,
                   const struct sr_moment *moment);

/* The innermost frame of a strand's latest stack at `instant`, or SR_NO_INDEX. */
uint32_t sr_leaf_at(const struct sr_strand *strand, sr_instant instant);

#endif
