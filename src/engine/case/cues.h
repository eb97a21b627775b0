/* Between a case's schedule steps, which are placed by program step, and a schedule, which is
 * placed by instant. `timeline` is the one made from the case, or the recording that it names. */
#ifndef SR_ENGINE_CASE_CUES_H
#define SR_ENGINE_CASE_CUES_H

#include "engine/case/case.h"
#include "engine/timeline/schedule.h"
#include "engine/timeline/timeline.h"

/* Replaces *schedule with one cue for each schedule step, in order. `stores=N` means N stores into
 * the next program step, and at most its end. In a recording it counts from the start. */
void sr_schedule_from_case(struct sr_schedule *schedule, const struct sr_case *test_case,
                           const struct sr_timeline *timeline);

/* Makes *result the program of `test_case` with `schedule` in place of its own. The instants of
 * the cues must not fall. */
void sr_case_with_schedule(struct sr_case *result, const struct sr_case *test_case,
                           const struct sr_timeline *timeline, const struct sr_schedule *schedule);

/* Whether a step of a case on a recording names a store past the end, where it then acts. */
bool sr_case_passes_recording(const struct sr_case *test_case, const struct sr_timeline *timeline);

#endif
