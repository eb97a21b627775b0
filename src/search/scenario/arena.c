#include "search/scenario/arena.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "cpython/model/model.h"

/* Below 2 GiB every sanitizer leaves the addresses to the program, and the kernel, which hands
 * them out from the top down, never comes. rr's own page is at 0x70000000. */
#define HIGHEST_BASE UINT64_C(0x50000000)

/* Null without ASan. */
__attribute__((weak)) void __asan_poison_memory_region(void const volatile *address, size_t size);

static bool map(uint64_t address, size_t size, int protection, int placement) {
    return mmap((void *)address, size, protection,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement, -1, 0) == (void *)address;
}

/* Keeps a hole from anyone else. A copy stops at it as at unmapped memory. */
static bool plug(uint64_t address, size_t size) {
    return map(address, size, PROT_NONE, MAP_FIXED_NOREPLACE);
}

bool sr_arena_reserve(struct sr_arena *arena, struct sr_error *error) {
    for (arena->base = HIGHEST_BASE; arena->base >= SR_MODEL_SPAN; arena->base -= SR_MODEL_SPAN)
        if (plug(arena->base, SR_MODEL_SPAN))
            return true;
    return sr_lack(error, "cannot reserve addresses for the target (%s): raise `ulimit -v`",
                   strerror(errno));
}

bool sr_arena_holds(const struct sr_arena *arena, uint64_t address, size_t length) {
    return length <= SR_MODEL_SPAN && address - arena->base <= SR_MODEL_SPAN - length;
}

void sr_arena_prepare(struct sr_arena *arena, const struct sr_timeline *timeline) {
    /* The last slot serves events that belong to no strand. */
    arena->tests = sr_alloc(timeline->truth.strands.count + 1);
}

void sr_arena_release(struct sr_arena *arena) {
    free(arena->tests);
}

bool sr_arena_clear(struct sr_arena *arena, const struct sr_timeline *timeline) {
    memset(arena->tests, 0, timeline->truth.strands.count + 1);
    return map(arena->base, SR_MODEL_SPAN, PROT_NONE, MAP_FIXED);
}

/* Whole words where it can, so that a reader never sees half a pointer. */
__attribute__((no_sanitize_address)) static void store(uint64_t address, const uint8_t *bytes,
                                                       size_t size) {
    for (size_t done = 0; done < size;) {
        uint64_t word;
        if ((address + done) % sizeof word == 0 && size - done >= sizeof word) {
            __builtin_memcpy(&word, bytes + done, sizeof word);
            *(volatile uint64_t *)(address + done) = word;
            done += sizeof word;
        } else {
            *(volatile uint8_t *)(address + done) = bytes[done];
            done++;
        }
    }
}

__attribute__((no_sanitize_address)) static uint64_t load(uint64_t address, size_t size) {
    if (address % sizeof(uint64_t) == 0 && size == sizeof(uint64_t))
        return *(volatile uint64_t *)address;
    uint64_t word = 0;
    while (size-- > 0)
        word = word << 8 | *(volatile uint8_t *)(address + size);
    return word;
}

static bool map_pages(uint64_t address, size_t size) {
    bool mapped = map(address, size, PROT_READ | PROT_WRITE, MAP_FIXED);
    if (__asan_poison_memory_region != NULL)
        __asan_poison_memory_region((void *)address, size);
    return mapped;
}

bool sr_arena_apply(struct sr_arena *arena, const struct sr_timeline *timeline,
                    const struct sr_event *event) {
    bool *test = &arena->tests[SR_MIN(event->strand, timeline->truth.strands.count)];
    /* An adapter's own symbols lie outside, and this process has the real ones there. */
    if ((event->guarded && !*test) || !sr_arena_holds(arena, event->address, event->size))
        return true;
    switch ((enum sr_event_kind)event->kind) {
    case SR_EVENT_STORE:
        store(event->address, sr_event_bytes(timeline, event), event->size);
        break;
    case SR_EVENT_MAP:
        return map_pages(event->address, event->size);
    case SR_EVENT_UNMAP:
        return munmap((void *)event->address, event->size) == 0 &&
               plug(event->address, event->size);
    case SR_EVENT_ADD: {
        size_t size = SR_MIN(event->size, sizeof(uint64_t));
        uint64_t sum = load(event->address, size) + event->value;
        store(event->address, (const uint8_t *)&sum, size);
        break;
    }
    case SR_EVENT_TEST:
        *test = load(event->address, sizeof(uint64_t)) == event->value;
        break;
    }
    return true;
}
