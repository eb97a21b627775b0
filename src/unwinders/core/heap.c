#include "unwinders/core/heap.h"

#include <stackrace/unwind.h>
#include <stdlib.h>

#include "bugs/bugs.h"

#if defined(__SANITIZE_ADDRESS__)
#define UNDER_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define UNDER_ASAN
#endif
#endif

#ifdef UNDER_ASAN
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

static bool can_afford(const struct sr_heap *heap, size_t size) {
    return SR_BUG(CHUNK_SIZE_UNBOUNDED) || size <= SR_MAX_MEMORY - heap->used;
}

void *sr_heap_alloc(struct sr_heap *heap, size_t size) {
    void *memory = can_afford(heap, size) ? malloc(size) : NULL;
    if (memory != NULL)
        heap->used += size;
    return memory;
}

void sr_heap_free(struct sr_heap *heap, void *memory, size_t size) {
    heap->used -= size;
    free(memory);
}

void *sr_heap_grow(struct sr_heap *heap, void *items, size_t *capacity, size_t needed,
                   size_t item_size) {
    enum { FIRST_BYTES = 2048 }; /* enough that a typical sample never grows anything */
    size_t room = *capacity == 0 ? FIRST_BYTES / item_size : *capacity * 2;
    room = room < needed ? needed : room;
    if (room > SR_MAX_MEMORY / item_size || !can_afford(heap, (room - *capacity) * item_size))
        return items;
    void *grown = realloc(items, room * item_size);
    if (grown == NULL)
        return items;
    heap->used += (room - *capacity) * item_size;
    *capacity = room;
    return grown;
}

bool sr_buffer_resize(struct sr_heap *heap, struct sr_buffer *buffer, size_t length) {
    enum { SMALLEST = 256 };
    if (buffer->bytes == NULL || length > buffer->capacity) {
        size_t capacity = length < SMALLEST ? SMALLEST : length;
        sr_buffer_free(heap, buffer);
        buffer->bytes = sr_heap_alloc(heap, capacity);
        if (buffer->bytes == NULL)
            return false;
        buffer->length = buffer->capacity = capacity;
    }
    if (length > buffer->length)
        ASAN_UNPOISON_MEMORY_REGION(buffer->bytes + buffer->length, length - buffer->length);
    else
        ASAN_POISON_MEMORY_REGION(buffer->bytes + length, buffer->length - length);
    buffer->length = length;
    return true;
}

void sr_buffer_free(struct sr_heap *heap, struct sr_buffer *buffer) {
    sr_heap_free(heap, buffer->bytes, buffer->capacity);
    *buffer = (struct sr_buffer){0};
}
