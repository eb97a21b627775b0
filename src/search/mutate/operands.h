/* Random operands, each by its scale. */
#ifndef SR_SEARCH_MUTATE_OPERANDS_H
#define SR_SEARCH_MUTATE_OPERANDS_H

#include "base/random.h"
#include "engine/case/case.h"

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
/* A count near a power of two, mostly just past it, where a cache evicts or an array grows. Up to
 * `cheap` each power is as likely as another, and beyond it each gets the same time. */
uint64_t sr_operand_pick_past_edge(struct sr_random *random, const struct sr_operand_info *info,
                                   uint64_t cheap);
/* A code point that is not ASCII. */
uint64_t sr_operand_pick_character(struct sr_random *random);

#endif
