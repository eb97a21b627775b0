#include "base/array.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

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

void *sr_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity)
        return items;
    size_t room = SR_MAX(SR_MAX(needed, *capacity * 2), (size_t)16);
    char *grown =
        sr_require_memory(room > SIZE_MAX / item_size ? NULL : realloc(items, room * item_size));
    memset(grown + *capacity * item_size, 0, (room - *capacity) * item_size);
    *capacity = room;
    return grown;
}
