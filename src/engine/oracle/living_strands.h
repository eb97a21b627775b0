/* The strands that may exist in a window that only moves forward. */
#ifndef SR_ENGINE_ORACLE_LIVING_STRANDS_H
#define SR_ENGINE_ORACLE_LIVING_STRANDS_H

#include "engine/timeline/truth.h"

/* A strand has one for its id, and one for its alias. */
struct sr_strand_key {
    uint64_t id;
    uint32_t strand;
};

/* All zeros is empty. */
struct sr_living_strands {
    SR_ARRAY(uint32_t) list; /* rising indexes: every strand with a stack in the window, and more */
    SR_ARRAY(struct sr_strand_key) keys; /* of those, by id and then by strand */
    /* By strand: the first instant at which it, or any after it, has a stack. */
    SR_ARRAY(sr_instant) first_from;
    uint32_t next; /* the first that has not been listed yet */
};

/* Goes back to before the truth's first instant. */
void sr_living_strands_restart(struct sr_living_strands *living, const struct sr_truth *truth);
void sr_living_strands_move(struct sr_living_strands *living, const struct sr_truth *truth,
                            struct sr_period window);
/* The keys with this id are the *count from the returned position in `keys` on. 0 is no id. */
size_t sr_living_strands_find(const struct sr_living_strands *living, uint64_t id, size_t *count);
void sr_living_strands_release(struct sr_living_strands *living);

#endif
