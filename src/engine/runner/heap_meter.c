#include "engine/runner/heap_meter.h"

#include <pthread.h>
#include <stddef.h>

/* The sanitizers' own names. They are weak, so they are null in a build without one. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
__attribute__((weak)) int
__sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                          void (*on_free)(const volatile void *));
__attribute__((weak)) int __sanitizer_get_ownership(const volatile void *memory);
__attribute__((weak)) size_t __sanitizer_get_allocated_size(const volatile void *memory);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

static _Thread_local struct sr_heap_meter *current_meter;

/* A double free has no size, and is the sanitizer's to report. */
static int64_t size_of(const volatile void *memory) {
    return memory != NULL && __sanitizer_get_ownership(memory)
               ? (int64_t)__sanitizer_get_allocated_size(memory)
               : 0;
}

static void count_malloc(const volatile void *memory, size_t size) {
    struct sr_heap_meter *meter = current_meter;
    if (meter == NULL)
        return;
    meter->held += size > 0 ? (int64_t)size : size_of(memory);
    if (meter->held > meter->peak)
        meter->peak = meter->held;
}

static void count_free(const volatile void *memory) {
    if (current_meter != NULL)
        current_meter->held -= size_of(memory);
}

static void install_hooks(void) {
    if (__sanitizer_install_malloc_and_free_hooks != NULL)
        __sanitizer_install_malloc_and_free_hooks(count_malloc, count_free);
}

struct sr_heap_meter *sr_heap_meter_switch(struct sr_heap_meter *meter) {
    static pthread_once_t installed = PTHREAD_ONCE_INIT;
    struct sr_heap_meter *before = current_meter;
    if (meter != NULL && !meter->active) {
        pthread_once(&installed, install_hooks);
        meter->active = true;
    }
    current_meter = meter;
    return before;
}
