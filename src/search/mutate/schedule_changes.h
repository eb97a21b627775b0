/* The mutator's changes to a schedule. In a program a sample is placed among the steps, and may get
 * new steps to race with. On a fixed timeline it is placed by the order of the instants. */
#ifndef SR_SEARCH_MUTATE_SCHEDULE_CHANGES_H
#define SR_SEARCH_MUTATE_SCHEDULE_CHANGES_H

#include "search/mutate/draft.h"

/* The first sample from `from` on, or the count of steps. */
size_t sr_draft_next_sample(const struct sr_draft *draft, size_t from);
/* An old sample or a new one. In a full draft it may be any step. */
size_t sr_draft_pick_sample(struct sr_draft *draft);
/* With its cues. */
void sr_draft_remove_sample(struct sr_draft *draft, size_t sample);
/* Inserts a cue at `at`, aimed at a read of that sample. */
void sr_draft_insert_cue(struct sr_draft *draft, size_t sample, size_t at, enum sr_op op);
/* A fail, a cut or a kill. */
enum sr_op sr_draft_pick_failure(struct sr_draft *draft);

void sr_change_add_sample(struct sr_draft *draft);
void sr_change_sample_amid_step(struct sr_draft *draft);
void sr_change_sample_through_step(struct sr_draft *draft); /* not on a fixed timeline */
void sr_change_add_advance(struct sr_draft *draft);
void sr_change_add_fault(struct sr_draft *draft);
void sr_change_aim_cue_again(struct sr_draft *draft);

/* These need a fixed timeline. The second replaces the schedule. */
void sr_change_warm_earlier(struct sr_draft *draft);
void sr_change_visit_next(struct sr_draft *draft);
/* Puts the samples in the order of time, with their cues, and makes no instant fall. */
void sr_draft_order_samples(struct sr_draft *draft);

#endif
