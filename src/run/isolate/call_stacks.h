/* Finds the line of a linked unwinder that made one read, or that reported one frame. */
#ifndef SR_RUN_ISOLATE_CALL_STACKS_H
#define SR_RUN_ISOLATE_CALL_STACKS_H

#include "engine/runner/runner.h"
#include "run/identity/crash.h"

struct sr_call_stacks;

/* For the access `nth` of that sample, or if `nth` is 0 for that index in its answer's frames.
 * It is shared with children forked later. */
struct sr_call_stacks *sr_call_stacks_new(uint32_t sample, uint32_t nth, uint32_t frame);
void sr_call_stacks_free(struct sr_call_stacks *stacks);

/* Makes a traced run with these options, into that outcome, fill it. */
void sr_call_stacks_watch(struct sr_call_stacks *stacks, const struct sr_outcome *outcome,
                          struct sr_run_options *options);

/* After the run. Replaces the frames of *site with the wanted call's. False if it never came. */
bool sr_call_stacks_name(const struct sr_call_stacks *stacks, struct sr_crash *site);
/* Drops the functions at the top of *site through which the unwinder reads other kinds of object
 * too. */
void sr_call_stacks_skip_wrappers(const struct sr_call_stacks *stacks, struct sr_crash *site);

#endif
