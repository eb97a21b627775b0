/* The memory of a process, whether it is running or lies in a core file. */
#ifndef SR_CPYTHON_LIVE_SPACE_H
#define SR_CPYTHON_LIVE_SPACE_H

#include <stackrace/unwind.h>

#include "cpython/live/core_file.h"

struct sr_space {
    pid_t pid;
    const struct sr_core_file *core; /* borrowed; null for a running process */
};

/* All or nothing. After a failure errno says why. */
bool sr_space_read(struct sr_space space, uint64_t address, void *buffer, size_t length);
/* 0 after a failure. */
uint64_t sr_space_word(struct sr_space space, uint64_t address);
/* For the unwinder. It cannot write. */
struct sr_target sr_space_target(struct sr_space space, uint64_t runtime);

#endif
