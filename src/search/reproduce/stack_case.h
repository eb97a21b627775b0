/* A case with the shape of a process's stacks, for a search to start from. */
#ifndef SR_SEARCH_REPRODUCE_STACK_CASE_H
#define SR_SEARCH_REPRODUCE_STACK_CASE_H

#include "engine/case/case.h"
#include "engine/timeline/timeline.h"

/* Replaces *test_case with one for the timeline's release. Its first few threads have as many
 * frames, and calls from C at the same depths, as at the timeline's end. So do its first few tasks.
 * After a sample begins, each thread returns from its leaf and makes another call. */
void sr_case_of_stacks(const struct sr_timeline *timeline, struct sr_case *test_case);

#endif
