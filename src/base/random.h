/* Repeatable randomness and hashing: the same on every machine and in every release. */
#ifndef SR_BASE_RANDOM_H
#define SR_BASE_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* SplitMix64. Any state is a good seed. */
struct sr_random {
    uint64_t state;
};

static inline uint64_t sr_mix(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static inline uint64_t sr_random_next(struct sr_random *random) {
    return sr_mix(random->state += 0x9e3779b97f4a7c15U);
}

/* From 0 to bound - 1. A bound of 0 gives 0. */
static inline uint64_t sr_random_below(struct sr_random *random, uint64_t bound) {
    return bound == 0 ? 0 : sr_random_next(random) % bound;
}

static inline bool sr_one_in(struct sr_random *random, uint64_t odds) {
    return sr_random_below(random, odds) == 0;
}

/* Pass an earlier hash as `seed` to chain. Not for hostile input. */
static inline uint64_t sr_hash(uint64_t seed, const void *bytes, size_t length) {
    uint64_t hash = seed ^ 0xcbf29ce484222325U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return sr_mix(hash);
}

#endif
