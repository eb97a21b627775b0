/* Counts the heap that an unwinder holds, by the sanitizer's allocator hooks. Without a sanitizer
 * it counts nothing. Each thread has its own count. */
#ifndef SR_ENGINE_RUNNER_HEAP_METER_H
#define SR_ENGINE_RUNNER_HEAP_METER_H

#include <stdbool.h>
#include <stdint.h>

struct sr_heap_meter {
    int64_t held, peak; /* bytes */
    bool active;
};

/* This thread's allocations count on `meter` from now on, or on nothing if it is null. Returns the
 * meter that they counted on before. */
struct sr_heap_meter *sr_heap_meter_switch(struct sr_heap_meter *meter);

#endif
