/* A case that is being mutated, and the making of new steps for it. */
#ifndef SR_SEARCH_MUTATE_DRAFT_H
#define SR_SEARCH_MUTATE_DRAFT_H

#include "search/mutate/operands.h"
#include "search/mutate/run_stats.h"

struct sr_draft_step {
    struct sr_step step;
    uint16_t stores; /* when it last ran; 0 if it is new */
    uint16_t sample; /* the row of sr_run_stats.reads that was taken nearest to it */
};

struct sr_draft {
    struct sr_random random;
    const struct sr_fuzz_target *target;
    const struct sr_layout *layout;
    const struct sr_fixed_timeline *fixed; /* if set, there are only schedule steps */
    bool judges_faults;
    const struct sr_run_stats *stats;
    /* The program operations to draw from. Leaving most out makes the rest meet more often. */
    uint64_t mix;
    bool large_frames; /* so that a few calls cross chunks */
    size_t count;
    struct sr_draft_step steps[SR_FUZZ_STEPS];
};

static inline bool sr_draft_mixes(const struct sr_draft *draft, enum sr_op op) {
    return (draft->mix >> op & 1) != 0;
}

static inline enum sr_op sr_draft_op(const struct sr_draft *draft, size_t at) {
    return draft->steps[at].step.op;
}

static inline size_t sr_draft_pick_step(struct sr_draft *draft) {
    return sr_random_below(&draft->random, draft->count);
}

/* Mostly one step or two. */
static inline size_t sr_draft_pick_length(struct sr_draft *draft) {
    return 1 + sr_random_small(&draft->random);
}

/* Does nothing to a full draft. */
void sr_draft_insert(struct sr_draft *draft, size_t at, struct sr_step step);
void sr_draft_remove(struct sr_draft *draft, size_t at);
/* A place to insert, from `first` to `last`. */
size_t sr_draft_place(struct sr_draft *draft, size_t first, size_t last);

/* Sets the mix to the operations that the draft has, and some others that the target admits. */
void sr_draft_choose_mix(struct sr_draft *draft);
struct sr_step sr_draft_step(struct sr_draft *draft, enum sr_op op);
struct sr_step sr_draft_program_step(struct sr_draft *draft);
/* A poke or a smash, likely of something that the unwinder reads. The target may not admit it. */
struct sr_step sr_draft_corruption(struct sr_draft *draft);
/* A value for one operand, which is often a name that another step uses. */
uint64_t sr_draft_operand(struct sr_draft *draft, const struct sr_operand_info *info);

/* Points a schedule step at a read that the sample at step `sample` is likely to make: of
 * `kind`, unless that is SR_KIND_NONE or is not read. */
void sr_draft_aim_read(struct sr_draft *draft, size_t sample, enum sr_kind kind,
                       struct sr_step *cue);
/* A number of stores that falls inside the first program step from `at` on. */
uint64_t sr_draft_stores(struct sr_draft *draft, size_t at);

#endif
