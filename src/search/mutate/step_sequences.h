/* Runs of program steps that belong together. Drawn one by one, they would rarely meet. */
#ifndef SR_SEARCH_MUTATE_STEP_SEQUENCES_H
#define SR_SEARCH_MUTATE_STEP_SEQUENCES_H

#include "search/mutate/draft.h"

/* Each inserts steps at `at`, and returns the place after them. */

/* `length` steps from the mix. One that makes code is mostly followed by one that runs it. */
size_t sr_sequence_add_steps(struct sr_draft *draft, size_t at, size_t length);
/* Steps that deepen the stack by `depth` frames, at times with frames as large as chunks. */
size_t sr_sequence_deepen(struct sr_draft *draft, size_t at, size_t depth);
/* Leaves the innermost frames, and enters them again a little differently. Whatever an unwinder
 * has remembered, or has just read, then describes addresses that hold something else. */
size_t sr_sequence_repeat_differently(struct sr_draft *draft, size_t at);
/* Makes one count pass a power of two: of threads, interpreters, distinct frames, tasks, greenlets,
 * samples or freed codes. */
void sr_sequence_widen(struct sr_draft *draft, size_t at);

#endif
