/* Chooses the moments worth a line, and folds the rest. Private to src/report. */
#ifndef SR_REPORT_STORY_LINES_H
#define SR_REPORT_STORY_LINES_H

#include "report/blame.h"

/* Fills story->lines. */
void sr_story_lines_tell(struct sr_story *story, struct sr_target_view *view,
                         const struct sr_moments *moments, const struct sr_blame *blame);

#endif
