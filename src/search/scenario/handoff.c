#include "search/scenario/handoff.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void sr_baton_pass(struct sr_baton *baton, uint32_t value) {
    sr_baton_set(baton, value);
    syscall(SYS_futex, &baton->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void sr_baton_await(struct sr_baton *baton, uint32_t value) {
    for (uint32_t seen; (seen = sr_baton_get(baton)) != value;)
        syscall(SYS_futex, &baton->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
}
