/* The true and the reported stack, side by side. Private to src/report. */
#ifndef SR_REPORT_STACKS_H
#define SR_REPORT_STACKS_H

#include "report/target_view.h"

/* Fills the story's strand, rows and history. */
void sr_stacks_tell(struct sr_story *story, const struct sr_target_view *view,
                    const struct sr_judgement *judgement);

#endif
