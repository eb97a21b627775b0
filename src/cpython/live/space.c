#include "cpython/live/space.h"

#include <errno.h>

#include "cpython/live/remote.h"

static size_t read_from_core(void *core, uint64_t address, void *buffer, size_t length) {
    return sr_core_file_read(core, address, buffer, length);
}

bool sr_space_read(struct sr_space space, uint64_t address, void *buffer, size_t length) {
    errno = EFAULT;
    return space.core != NULL ? sr_core_file_read(space.core, address, buffer, length) == length
                              : sr_remote_read(space.pid, address, buffer, length);
}

uint64_t sr_space_word(struct sr_space space, uint64_t address) {
    uint64_t word;
    return sr_space_read(space, address, &word, sizeof word) ? word : 0;
}

struct sr_target sr_space_target(struct sr_space space, uint64_t runtime) {
    if (space.core == NULL)
        return sr_remote_target(space.pid, runtime);
    return (struct sr_target){
        .context = (void *)space.core, .runtime = runtime, .read = read_from_core};
}
