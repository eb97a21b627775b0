/* The core's memory, counted against SR_MAX_MEMORY. Every allocation may fail. */
#ifndef SR_UNWINDERS_CORE_HEAP_H
#define SR_UNWINDERS_CORE_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sr_heap {
    size_t used;
};

/* Uninitialised memory, or null. Give the same size back to sr_heap_free. */
void *sr_heap_alloc(struct sr_heap *heap, size_t size);
void sr_heap_free(struct sr_heap *heap, void *memory, size_t size);

/* Returns `items` with room for `needed`. On failure it returns them as they were, and *capacity
 * is still too small. */
void *sr_heap_grow(struct sr_heap *heap, void *items, size_t *capacity, size_t needed,
                   size_t item_size);

/* All zeros is an empty vector. */
#define SR_VECTOR(type)                                                                            \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define SR_ITEM_SIZE(vector) sizeof(__typeof__(*(vector).items))

/* True if there is room for `needed` items. */
#define SR_VECTOR_RESERVE(heap, vector, needed)                                                    \
    ((needed) <= (vector).capacity ||                                                              \
     ((vector).items = sr_heap_grow(heap, (void *)(vector).items, &(vector).capacity, needed,      \
                                    SR_ITEM_SIZE(vector)),                                         \
      (needed) <= (vector).capacity))

/* The address of a new, uninitialised last item, or null. */
#define SR_VECTOR_PUSH(heap, vector)                                                               \
    (SR_VECTOR_RESERVE(heap, vector, (vector).count + 1) ? &(vector).items[(vector).count++] : NULL)

#define SR_VECTOR_FREE(heap, vector)                                                               \
    sr_heap_free(heap, (void *)(vector).items, (vector).capacity *SR_ITEM_SIZE(vector))

/* A reused buffer for copies from the target. Reuse would hide an over-read from ASan, so under
 * ASan the bytes past `length` are poisoned. All zeros is an empty buffer. */
struct sr_buffer {
    uint8_t *bytes;
    size_t length, capacity;
};

/* The content survives only if the capacity was enough. */
bool sr_buffer_resize(struct sr_heap *heap, struct sr_buffer *buffer, size_t length);
void sr_buffer_free(struct sr_heap *heap, struct sr_buffer *buffer);

#endif
