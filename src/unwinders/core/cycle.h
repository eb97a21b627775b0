/* Notices that a linked list runs in a ring, in constant space (Brent's method). */
#ifndef SR_UNWINDERS_CORE_CYCLE_H
#define SR_UNWINDERS_CORE_CYCLE_H

#include <stdbool.h>
#include <stdint.h>

/* Start from all zeros. */
struct sr_cycle_guard {
    uint64_t marked, steps;
};

/* Call it for each node, none of them null. It is true within three turns of a ring. */
static inline bool sr_cycle_closes(struct sr_cycle_guard *guard, uint64_t node) {
    if (node == guard->marked)
        return true;
    guard->steps++;
    if ((guard->steps & (guard->steps - 1)) == 0)
        guard->marked = node;
    return false;
}

#endif
