#include "search/scenario/handoff.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void sr_handoff_pass(struct sr_handoff *handoff, uint32_t value) {
    sr_handoff_set(handoff, value);
    syscall(SYS_futex, &handoff->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void sr_handoff_await(struct sr_handoff *handoff, uint32_t value) {
    for (uint32_t seen; (seen = sr_handoff_get(handoff)) != value;)
        syscall(SYS_futex, &handoff->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
}
