/* MSan does not see the stores of a system library, so it takes what one wrote for garbage.
 * Bracket a call into such a library, and mark what it filled. Elsewhere these do nothing. */
#ifndef SR_BASE_UNINSTRUMENTED_H
#define SR_BASE_UNINSTRUMENTED_H

#include <stddef.h>

#ifdef __has_feature
#if __has_feature(memory_sanitizer)
#define SR_UNDER_MSAN
#include <sanitizer/msan_interface.h>
#endif
#endif

/* Until the matching end, libc's functions do not check their arguments. */
static inline void sr_uninstrumented_begin(void) {
#ifdef SR_UNDER_MSAN
    __msan_scoped_disable_interceptor_checks();
#endif
}

static inline void sr_uninstrumented_end(void) {
#ifdef SR_UNDER_MSAN
    __msan_scoped_enable_interceptor_checks();
#endif
}

static inline void sr_mark_initialized(const void *bytes, size_t length) {
#ifdef SR_UNDER_MSAN
    __msan_unpoison(bytes, length);
#else
    (void)bytes;
    (void)length;
#endif
}

#endif
