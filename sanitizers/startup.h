/* Gets a sanitizer's runtime past its start, or exits with code 3 and the cure.
 *
 * Runtimes before LLVM 18.1 assume at most 28 bits of ASLR entropy, and die at start, some only
 * now and then, where the kernel uses more. */
#ifndef SR_SANITIZERS_STARTUP_H
#define SR_SANITIZERS_STARTUP_H

#include <stdbool.h>
#include <stdint.h>

/* Where the kernel put the executable and the first shared library. */
struct sr_placement {
    uint64_t program, libraries;
};

bool sr_placement_suits_asan(struct sr_placement placement);
/* For TSan and MSan: whether 28 bits of entropy could have given it. */
bool sr_placement_is_classic(struct sr_placement placement);

/* Returns once this process has a placement that `suits`, executing it afresh if need be. It runs
 * before the runtime is ready, so it uses no function that a sanitizer intercepts. */
void sr_prepare_for_sanitizer(bool (*suits)(struct sr_placement));

#endif
