/* A one-line cause that travels up to whoever prints it. */
#ifndef SR_BASE_ERROR_H
#define SR_BASE_ERROR_H

#include <stdbool.h>

#define SR_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* The process exit codes. Scripts depend on the numbers. */
enum sr_exit { SR_EXIT_CLEAN = 0, SR_EXIT_FINDING = 1, SR_EXIT_BAD_INPUT = 2, SR_EXIT_LACKING = 3 };

struct sr_error {
    enum sr_exit code;
    char text[768]; /* may hold bytes from a file or a target: escape it for display */
};

/* Each fills *error and returns false, so that a caller can `return sr_fail(...)`. */

/* The usage or the input is at fault. */
bool sr_fail(struct sr_error *error, const char *format, ...) SR_PRINTF(2);
/* The same, as "FILE:LINE: cause". */
bool sr_fail_at(struct sr_error *error, const char *file, unsigned line, const char *format, ...)
    SR_PRINTF(4);
/* This machine lacks something. The text names it and the cure. */
bool sr_lack(struct sr_error *error, const char *format, ...) SR_PRINTF(2);

/* The static analyzer sees one file at a time, and would follow paths on which these succeed. */
#if defined(__clang_analyzer__) && !defined(SR_BASE_ERROR_C)
static inline bool sr_known_false(bool result) {
    (void)result;
    return false;
}
#define sr_fail(...) sr_known_false(sr_fail(__VA_ARGS__))
#define sr_fail_at(...) sr_known_false(sr_fail_at(__VA_ARGS__))
#define sr_lack(...) sr_known_false(sr_lack(__VA_ARGS__))
#endif

#endif
