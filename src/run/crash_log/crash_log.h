/* Reads native crash logs: the reports of sanitizers, backtraces from gdb, lldb and Rust, the forms
 * in other_forms.h, bare lists of frames or addresses, failed assertions, and a lone file and line.
 * Timestamps, colours, other prefixes and prose around them make no difference. */
#ifndef SR_RUN_CRASH_LOG_CRASH_LOG_H
#define SR_RUN_CRASH_LOG_CRASH_LOG_H

#include "run/identity/crash.h"

enum {
    SR_CRASH_LOG_LIMIT = 64 << 20,
    SR_LOG_DEPTH = 96, /* room for SR_CRASH_FRAMES below any frames that get dropped */
};

/* Replaces *crash with the log's first crash. False if it shows no stack and no place, though the
 * kind may be set even then. */
bool sr_crash_log_parse(struct sr_slice log, struct sr_crash *crash);

/* A whole stack, innermost first. */
struct sr_log_stack {
    struct sr_crash_frame frames[SR_LOG_DEPTH];
    size_t depth;
    /* Not 0 if the offsets are from the start of a module's code, which has this many bytes. */
    uint64_t code_size;
    bool has_return_addresses;
};

/* Names the frames that the log does not, before any are dropped. */
typedef void sr_frame_namer(void *context, struct sr_log_stack *stack);

bool sr_crash_log_parse_naming(struct sr_slice log, sr_frame_namer *namer, void *context,
                               struct sr_crash *crash);

#endif
