#include <sys/mman.h>

#include "engine/runner/runner.h"

struct sr_outcome *sr_outcome_new(void) {
    void *shared = mmap(NULL, sizeof(struct sr_outcome), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return sr_require_memory(shared == MAP_FAILED ? NULL : shared);
}

void sr_outcome_free(struct sr_outcome *outcome) {
    if (outcome != NULL)
        munmap(outcome, sizeof *outcome);
}
