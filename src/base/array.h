/* Allocation and growable arrays for the harness. Running out of memory ends the process with
 * exit code 3. The core does not use these: it declines instead. */
#ifndef SR_BASE_ARRAY_H
#define SR_BASE_ARRAY_H

#include <stddef.h>
#include <stdlib.h>

#define SR_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SR_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Returns `memory`, unless it is null. */
void *sr_require_memory(void *memory);
/* Zeroed memory, never null. Release it with free(). */
void *sr_alloc(size_t size);
char *sr_strdup(const char *text);

/* Zeroed memory that children forked later share. Only the part used takes room. */
void *sr_shared_new(size_t size);
/* Accepts null. */
void sr_shared_free(void *memory, size_t size);

/* Returns `items` with room for at least `needed` of them. New room is zeroed. */
void *sr_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* All zeros is an empty array. Setting `count` to 0 empties it and keeps its room. */
#define SR_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define SR_RESERVE(array, needed)                                                                  \
    ((needed) > (array).capacity                                                                   \
         ? (void)((array).items = sr_grow((void *)(array).items, &(array).capacity, (needed),      \
                                          sizeof(__typeof__(*(array).items))))                     \
         : (void)0)

/* Appends a slot and gives its address. The slot keeps whatever it last held. */
#define SR_PUSH(array) (SR_RESERVE(array, (array).count + 1), &(array).items[(array).count++])

#define SR_LAST(array) ((array).items[(array).count - 1])

#define SR_RELEASE(array)                                                                          \
    (free((void *)(array).items), (array).items = NULL,                                            \
     (void)((array).count = (array).capacity = 0))

/* Empties one of many arrays that are reused, and keeps its room only if that is small. Otherwise
 * each would come to hold the most that it had ever needed, and their sum would only grow. */
#define SR_SHED(array)                                                                             \
    ((array).capacity * sizeof(__typeof__(*(array).items)) > 4096 ? SR_RELEASE(array)              \
                                                                  : (void)((array).count = 0))

#endif
