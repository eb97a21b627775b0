/* The hooks through which each sanitizer's runtime takes the options and suppressions of this
 * folder. ASAN_OPTIONS and the like still override them. This file is never instrumented: the
 * hooks run before the runtime is ready. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sanitizer_defaults.h"
#include "startup.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
const char *__asan_default_options(void);
const char *__asan_default_suppressions(void);
const char *__lsan_default_options(void);
const char *__lsan_default_suppressions(void);
int __lsan_is_turned_off(void);
const char *__ubsan_default_options(void);
const char *__tsan_default_options(void);
const char *__tsan_default_suppressions(void);
const char *__msan_default_options(void);

/* A runtime asks for its options before it maps anything. No code of ours can run earlier. */
const char *__asan_default_options(void) {
    sr_prepare_for_sanitizer(sr_placement_suits_asan);
    return SR_COMMON_OPTIONS SR_ADDRESS_OPTIONS;
}

const char *__tsan_default_options(void) {
    sr_prepare_for_sanitizer(sr_placement_is_classic);
    return SR_COMMON_OPTIONS SR_THREAD_OPTIONS;
}

const char *__msan_default_options(void) {
    sr_prepare_for_sanitizer(sr_placement_is_classic);
    return SR_COMMON_OPTIONS SR_MEMORY_OPTIONS;
}

const char *__lsan_default_options(void) {
    return SR_LEAK_OPTIONS;
}

const char *__ubsan_default_options(void) {
    return SR_UNDEFINED_OPTIONS;
}

const char *__asan_default_suppressions(void) {
    return SR_ADDRESS_SUPP;
}

const char *__lsan_default_suppressions(void) {
    return SR_LEAK_SUPP;
}

const char *__tsan_default_suppressions(void) {
    return SR_THREAD_SUPP;
}

/* LeakSanitizer stops the threads with ptrace. Under gdb or strace it cannot, and would end a
 * clean run with exit code 1. */
int __lsan_is_turned_off(void) {
    static const char key[] = "\nTracerPid:\t";
    char status[512];
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    long length = syscall(SYS_read, file, status, sizeof status);
    syscall(SYS_close, file);
    /* By hand, because the string functions are intercepted. */
    for (long at = 0, matched = 0; at < length; at++) {
        if (key[matched] == '\0')
            return status[at] != '0';
        matched = status[at] == key[matched] ? matched + 1 : 0;
    }
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
