/* Chooses the moments worth a line, and folds the rest. Private to src/report. */
#ifndef SR_REPORT_STORY_LINES_H
#define SR_REPORT_STORY_LINES_H

#include "report/blame.h"

/* Fills story->beats. */
void sr_beats_tell(struct sr_story *story, struct sr_scene *scene, const struct sr_moments *moments,
                   const struct sr_guilt *guilt);

#endif
