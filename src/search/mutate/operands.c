#include "search/mutate/operands.h"

#include "engine/timeline/timeline.h"

enum {
    CHUNK = 16384, /* CPython's smallest stack chunk */
    /* How far below a boundary a size may fall, so that a header or a few frames reach it. */
    APPROACH = 512,
    SMALLEST_CAPACITY = 8,
    CHEAP_COUNT = 200, /* about the frames in one chunk */
};

/* A power of two no larger than `span`, which is not 0. */
static uint64_t pick_power(struct sr_random *random, uint64_t span) {
    return UINT64_C(1) << sr_random_below(random, 64 - (unsigned)__builtin_clzll(span));
}

/* Each order of magnitude is as likely as another. */
static uint64_t pick_magnitude(struct sr_random *random, uint64_t span) {
    uint64_t power = pick_power(random, span);
    return power + sr_random_below(random, power);
}

static uint64_t pick_sign(struct sr_random *random, uint64_t value) {
    return sr_one_in(random, 2) ? value : 0 - value;
}

static uint64_t pick_any_count(struct sr_random *random, uint64_t span) {
    switch (sr_random_below(random, 16)) {
    case 0:
    case 1:
        return pick_magnitude(random, span);
    case 2:
        return sr_one_in(random, 4) ? span - sr_random_small(random)
                                    : pick_power(random, span) - sr_random_small(random);
    default:
        return sr_random_small(random) + sr_one_in(random, 2);
    }
}

/* A count costs time in proportion, so each order of magnitude gets equal time, not equal odds. */
static uint64_t pick_count(struct sr_random *random, uint64_t span) {
    uint64_t count;
    do
        count = pick_any_count(random, span);
    while (count > span || sr_random_below(random, count) > CHEAP_COUNT);
    return count;
}

/* At a power of two, or just to one side of it. The sizes of the integer types are favoured. */
static uint64_t pick_edge(struct sr_random *random, uint64_t span) {
    static const unsigned type_bits[] = {7, 8, 8, 15, 16, 16};
    uint64_t power = UINT64_C(1) << type_bits[sr_random_below(random, SR_COUNT_OF(type_bits))];
    if (power > span || sr_one_in(random, 2))
        power = pick_power(random, span);
    uint64_t edge = power + pick_sign(random, sr_random_small(random)) - sr_one_in(random, 2);
    return edge <= span ? edge : power;
}

static uint64_t pick_number(struct sr_random *random, uint64_t span) {
    switch (sr_random_below(random, 4)) {
    case 0:
        return sr_random_small(random);
    case 1:
        return pick_magnitude(random, span);
    default:
        return pick_edge(random, span);
    }
}

static uint64_t pick_bytes(struct sr_random *random, uint64_t span) {
    uint64_t multiple = 1 + sr_random_small(random);
    switch (sr_random_below(random, 8)) {
    case 0:
        return sr_random_below(random, APPROACH / SR_WORD) * SR_WORD;
    case 1:
        return pick_magnitude(random, span);
    case 2:
        return pick_power(random, span) + pick_sign(random, sr_random_small(random));
    case 3:
    case 4:
        return multiple * SR_PAGE - sr_random_below(random, APPROACH);
    case 5:
        return multiple * CHUNK - sr_random_below(random, APPROACH);
    case 6:
        return CHUNK / (1 + multiple) + sr_random_below(random, CHUNK);
    default:
        return sr_random_below(random, APPROACH);
    }
}

static uint64_t pick_bits(struct sr_random *random) {
    switch (sr_random_below(random, 9)) {
    case 0: /* a count that wraps round when it is multiplied by a small size */
        return UINT64_C(1) << (63 - sr_random_below(random, 5));
    case 1:
    case 7:
        return pick_sign(random, 1 + sr_random_small(random));
    case 2:
        return pick_sign(random, SR_WORD * (1 + sr_random_below(random, 16)));
    case 3:
        return pick_sign(random, pick_bytes(random, UINT32_MAX));
    case 4:
        return pick_power(random, UINT64_MAX) + pick_sign(random, sr_random_small(random));
    case 5: /* the edges of the integer types */
        return (UINT64_C(1) << ((8U << sr_random_below(random, 4)) - 1) << sr_one_in(random, 2)) -
               sr_random_small(random);
    case 6:
        return sr_random_below(random, 256);
    default:
        return sr_random_next(random) >> sr_random_below(random, 64);
    }
}

static uint64_t wrap(const struct sr_operand_info *info, uint64_t offset) {
    uint64_t span = info->max - info->min;
    return info->min + (offset <= span ? offset : offset % (span + 1));
}

uint64_t sr_operand_pick(struct sr_random *random, const struct sr_operand_info *info) {
    uint64_t span = SR_MAX(info->max - info->min, 1);
    switch (info->scale) {
    case SR_SCALE_COUNT:
        return wrap(info, pick_count(random, span));
    case SR_SCALE_NUMBER:
        return wrap(info, pick_number(random, span));
    case SR_SCALE_BYTES:
        return wrap(info, pick_bytes(random, span));
    case SR_SCALE_BITS:
        return wrap(info, pick_bits(random));
    default:
        return wrap(info, sr_random_next(random));
    }
}

uint64_t sr_operand_pick_large(struct sr_random *random, const struct sr_operand_info *info) {
    uint64_t span = info->max - info->min;
    return info->min + ((span - sr_random_below(random, span / 2)) >> sr_random_small(random));
}

uint64_t sr_operand_pick_past_edge(struct sr_random *random, const struct sr_operand_info *info,
                                   uint64_t cheap) {
    uint64_t span = info->max - info->min, power;
    do
        power = pick_power(random, span);
    while (power < SMALLEST_CAPACITY || sr_random_below(random, power) > cheap);
    uint64_t beyond =
        sr_one_in(random, 4) ? sr_random_below(random, power) : sr_random_small(random);
    uint64_t count = power + beyond + 1 - sr_random_below(random, 3);
    return SR_MIN(count, info->max);
}

uint64_t sr_operand_pick_character(struct sr_random *random) {
    /* The first and last of each length in UTF-8 and each width of str, and the lone surrogates
     * that stand for a path's undecodable bytes. */
    static const uint32_t edges[] = {0x80,   0xff,   0x100,  0x7ff,  0x800,  0xd7ff,  0xd800,
                                     0xdc80, 0xdcff, 0xdfff, 0xe000, 0xffff, 0x10000, 0x10ffff};
    if (sr_one_in(random, 2))
        return edges[sr_random_below(random, SR_COUNT_OF(edges))];
    return 0x80 + pick_magnitude(random, 0x7ffff);
}

uint64_t sr_operand_pick_chunk_sized(struct sr_random *random) {
    uint64_t boundary = (uint64_t)SR_PAGE << sr_random_below(random, 4);
    if (sr_one_in(random, 3))
        return boundary - sr_random_below(random, APPROACH);
    return boundary + sr_random_below(random, boundary / 2);
}

uint64_t sr_operand_nudge(struct sr_random *random, const struct sr_operand_info *info,
                          uint64_t value) {
    bool in_words = info->scale >= SR_SCALE_BYTES && sr_one_in(random, 2);
    uint64_t distance =
        in_words ? SR_WORD * (1 + sr_random_below(random, 16)) : 1 + sr_random_small(random);
    uint64_t offset = value - info->min;
    bool may_fall = offset >= distance || info->scale == SR_SCALE_BITS;
    return wrap(info, offset + (may_fall ? pick_sign(random, distance) : distance));
}
