/* The state of a shrink, and the passes that propose smaller cases. Private to sr_shrink. */
#ifndef SR_SEARCH_SHRINK_SHRINKER_H
#define SR_SEARCH_SHRINK_SHRINKER_H

#include "run/isolate/sandbox.h"

struct sr_shrinker {
    struct sr_subject *subject; /* the simplest so far */
    struct sr_case draft;
    const struct sr_identity *identity;
    struct sr_hit hit, latest; /* on the simplest case, and on the last that kept the finding */
    struct sr_sandbox *sandbox;
    uint64_t *rejected; /* a hash table of drafts that lost the finding */
    uint64_t runs, work;
    bool improved, broken;
    bool any_stray_kind; /* a crash may change to another kind that a stray access gives */
    bool comes_first;    /* among the findings of the simplest case */
    struct sr_error *error;
};

/* Makes the draft a copy of the simplest case, and returns its steps. */
struct sr_step *sr_shrinker_draft(struct sr_shrinker *shrinker);
void sr_shrinker_draft_without(struct sr_shrinker *shrinker, enum sr_op_role role);
/* Adopts the draft if it is simpler and keeps the finding, and says whether it did. */
bool sr_shrinker_try(struct sr_shrinker *shrinker);
/* Whether the work is used up or the user has interrupted. No draft is adopted after that. */
bool sr_shrinker_spent(const struct sr_shrinker *shrinker);

/* How far an operand is from its simplest value. */
uint64_t sr_operand_distance(const struct sr_step *step, size_t operand);

/* The passes, cheapest first. */
void sr_shrink_by_deleting(struct sr_shrinker *shrinker);
void sr_shrink_windows(struct sr_shrinker *shrinker);
void sr_shrink_operands(struct sr_shrinker *shrinker);
void sr_shrink_by_moving_cues(struct sr_shrinker *shrinker);
void sr_shrink_by_replacing(struct sr_shrinker *shrinker);
void sr_shrink_by_renaming(struct sr_shrinker *shrinker);
void sr_shrink_by_deleting_pairs(struct sr_shrinker *shrinker);
void sr_shrink_by_deleting_and_mending(struct sr_shrinker *shrinker);

#endif
