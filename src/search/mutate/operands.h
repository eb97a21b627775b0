/* Random operands, each by its scale. */
#ifndef SR_SEARCH_MUTATE_OPERANDS_H
#define SR_SEARCH_MUTATE_OPERANDS_H

#include "base/random.h"
#include "engine/case/case.h"

static inline bool sr_one_in(struct sr_random *random, uint64_t odds) {
    return sr_random_below(random, odds) == 0;
}

/* 0 half the time, 1 a quarter of the time, and so on. */
static inline uint64_t sr_random_small(struct sr_random *random) {
    return (uint64_t)__builtin_ctzll(sr_random_next(random) | UINT64_C(1) << 32);
}

/* These give a value within the operand's range. */
uint64_t sr_operand_pick(struct sr_random *random, const struct sr_operand_info *info);
uint64_t sr_operand_pick_large(struct sr_random *random, const struct sr_operand_info *info);
uint64_t sr_operand_nudge(struct sr_random *random, const struct sr_operand_info *info,
                          uint64_t value);

/* Bytes that fill from a quarter of a stack chunk to several, often to just short of an end. */
uint64_t sr_operand_pick_chunk_sized(struct sr_random *random);

#endif
