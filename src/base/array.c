#include "base/array.h"

#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/uninstrumented.h"

enum { LARGE_GROWTH = 4 << 20 };

void *sr_require_memory(void *memory) {
    static const char message[] = "stackrace: out of memory\n";
    if (memory == NULL) {
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
        _exit(SR_EXIT_LACKING);
    }
    return memory;
}

void *sr_alloc(size_t size) {
    return sr_require_memory(calloc(1, size == 0 ? 1 : size));
}

char *sr_strdup(const char *text) {
    return sr_require_memory(strdup(text));
}

void *sr_shared_new(size_t size) {
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return sr_require_memory(memory == MAP_FAILED ? NULL : memory);
}

void sr_shared_free(void *memory, size_t size) {
    if (memory != NULL)
        munmap(memory, size);
}

/* Has the kernel zero the whole pages as they are first used, in huge pages if it can. Page faults
 * would otherwise take most of the time of a long recording, and half its memory would lie idle. */
static void clear_lazily(char *block, size_t from, size_t to) {
    enum { PAGE = 4096 };
    char *first = block + from + -(uintptr_t)(block + from) % PAGE;
    char *last = block + to - (uintptr_t)(block + to) % PAGE;
    char *mapping = block - (uintptr_t)block % PAGE;
    /* To all of the block's mapping, since realloc cannot move one that is split. */
    madvise(mapping, (size_t)(block - mapping) + malloc_usable_size(block), MADV_HUGEPAGE);
    if (madvise(first, (size_t)(last - first), MADV_DONTNEED) != 0)
        first = last;
    memset(block + from, 0, (size_t)(first - (block + from)));
    memset(last, 0, (size_t)(block + to - last));
    sr_mark_initialized(block + from, to - from);
}

void *sr_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity)
        return items;
    size_t room = SR_MAX(SR_MAX(needed, *capacity * 2), (size_t)16);
    char *grown =
        sr_require_memory(room > SIZE_MAX / item_size ? NULL : realloc(items, room * item_size));
    if ((room - *capacity) * item_size >= LARGE_GROWTH)
        clear_lazily(grown, *capacity * item_size, room * item_size);
    else
        memset(grown + *capacity * item_size, 0, (room - *capacity) * item_size);
    *capacity = room;
    return grown;
}
