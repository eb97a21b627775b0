/* Orders threads without TSan knowing. A lock or a semaphore would tell it that the threads are
 * synchronised, and so hide every race between them. It takes no order from relaxed atomics,
 * fences or a raw futex, and those are all that is used here. A waiter sleeps, so a loaded machine
 * only makes it slower. */
#ifndef SR_SEARCH_SCENARIO_HANDOFF_H
#define SR_SEARCH_SCENARIO_HANDOFF_H

#include <stdatomic.h>
#include <stdint.h>

/* A number that one thread sets and others read. All zeros is 0. */
struct sr_handoff {
    atomic_uint value;
};

/* A thread that sees the value also sees what the setter did before. */
static inline void sr_handoff_set(struct sr_handoff *handoff, uint32_t value) {
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&handoff->value, value, memory_order_relaxed);
}

static inline uint32_t sr_handoff_get(const struct sr_handoff *handoff) {
    uint32_t value = atomic_load_explicit(&handoff->value, memory_order_relaxed);
    atomic_thread_fence(memory_order_acquire);
    return value;
}

/* Sets the value and wakes those who wait for it. */
void sr_handoff_pass(struct sr_handoff *handoff, uint32_t value);
void sr_handoff_await(struct sr_handoff *handoff, uint32_t value);

#endif
