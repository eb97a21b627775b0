/* What our Valgrind tool and the recorder share. The tool is a program of its own, since it links
 * Valgrind, which is under the GPL and has no libc.
 *
 * The channel is a variable of the tool, alone in its section. The recorder is the tool's tracer,
 * and reads and writes it from outside. To say something, the tool sets `message` and stops at a
 * breakpoint. Valgrind runs one thread at a time, so until the recorder lets it go on, only the
 * kernel can change the program's memory. The recorder takes the whole log at each message. */
#ifndef SR_CPYTHON_RECORD_VALGRIND_CHANNEL_H
#define SR_CPYTHON_RECORD_VALGRIND_CHANNEL_H

#include <stdint.h>

#define SR_CHANNEL_SECTION ".stackrace"

enum {
    SR_LOG_WORDS = 1 << 17, /* a megabyte, which stays in the cache */
    SR_LONGEST_LOGGED_STORE = 4096,
    SR_CHANNEL_THREADS = 1024,   /* alive at once; Valgrind sets aside 7 KB for each */
    SR_CHANNEL_RANGES = 1 << 15, /* more than Valgrind's own limit on mappings */
    SR_UNLOGGED_WRITES = 8,
    SR_CHANNEL_BLOCKS = 1 << 15,
};

enum sr_log_kind {
    SR_LOG_STORE,
    SR_LOG_THREAD, /* what follows is by the thread whose tid is in `address` */
    SR_LOG_LIMIT,  /* what follows is past the limit on instructions */
    SR_LOG_ANCHOR_TEST,
    SR_LOG_ANCHOR_STORE,
    SR_LOG_ANCHOR_ADD,
    SR_LOG_ANCHOR_LOAD,
    SR_LOG_CONTENTS, /* whole words of one page, which may have changed */
};

/* An entry of the log is one word, and then `size` bytes, padded to whole words. */
static inline uint64_t sr_log_entry(enum sr_log_kind kind, uint64_t address, uint64_t size) {
    return (uint64_t)kind << 61 | size << 48 | address;
}

static inline enum sr_log_kind sr_log_kind(uint64_t entry) {
    return (enum sr_log_kind)(entry >> 61);
}

static inline uint32_t sr_log_size(uint64_t entry) {
    return entry >> 48 & 0x1fff;
}

static inline uint64_t sr_log_address(uint64_t entry) {
    return entry << 16 >> 16;
}

enum sr_message {
    SR_MESSAGE_NONE,
    SR_MESSAGE_LOG_FULL,
    SR_MESSAGE_PAUSED,      /* as ordered, or at the limit */
    SR_MESSAGE_BEFORE_CALL, /* one that names a file, forks or exits */
    SR_MESSAGE_AFTER_CALL,  /* one that changes the mappings */
};

/* The recorder writes these. A forked child keeps all but `limit` and `record`. */
struct sr_channel_orders {
    uint64_t limit;
    uint32_t instrument, record;
    uint32_t long_turns; /* a thread runs until it waits */
    /* Offsets in a thread state. All are 0 if the build has no anchor. */
    uint32_t anchor, anchor_sequence, base_frame, base_frame_storage;
};

struct sr_channel_status {
    uint64_t message; /* enum sr_message */
    uint64_t instructions;
    uint64_t logged;             /* words */
    uint64_t call, arguments[6]; /* the system call that the message is about */
    int64_t result;
    uint64_t translating; /* milliseconds spent on that before the first orders */
    uint64_t executable;  /* a descriptor of the program's file */
    uint64_t range_count; /* it comes with a pause, and after a call */
    uint64_t heap, stack; /* an address in each */
};

struct sr_channel_range {
    uint64_t start, end;
};

/* The blocks of code that a forked child has translated. The recorder copies them to the parent,
 * which translates them before its next fork, so that no later child need. */
struct sr_channel_blocks {
    uint64_t count;
    uint64_t addresses[SR_CHANNEL_BLOCKS];
};

struct sr_channel {
    uint64_t pause; /* the recorder sets it, and the tool pauses before any more of the program */
    struct sr_channel_orders orders;
    struct sr_channel_status status;
    /* By thread: what may have been written and is not yet logged, such as a read's buffer. */
    struct sr_channel_range unlogged[SR_CHANNEL_THREADS][SR_UNLOGGED_WRITES];
    struct sr_channel_range ranges[SR_CHANNEL_RANGES]; /* the program's memory, not Valgrind's */
    struct sr_channel_blocks blocks;
    uint64_t log[SR_LOG_WORDS];
};

#endif
