#define SR_BASE_ERROR_C
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool sr_fail(struct sr_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    error->code = SR_EXIT_BAD_INPUT;
    return false;
}

bool sr_fail_at(struct sr_error *error, const char *file, unsigned line, const char *format, ...) {
    char cause[sizeof error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return sr_fail(error, "%s:%u: %s", file, line, cause);
}

bool sr_lack(struct sr_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    error->code = SR_EXIT_LACKING;
    return false;
}
