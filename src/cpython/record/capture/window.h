/* The part of a program's run that is recorded, and the interface of the two recorders. What opens
 * and closes a window, and the self-check at its end, are the same for both. */
#ifndef SR_CPYTHON_RECORD_CAPTURE_WINDOW_H
#define SR_CPYTHON_RECORD_CAPTURE_WINDOW_H

#include "cpython/record/capture/mirror.h"
#include "cpython/record/capture/tracee.h"
#include "cpython/record/trace.h"

/* A window has at least this many before `seconds` can close it. */
enum { SR_SHORT_WINDOW_INSTRUCTIONS = 100000 };

struct sr_window_limits {
    uint64_t instructions;
    double seconds; /* that it may stay open, or 0 for any time */
    double timeout; /* seconds for which every thread may sleep */
    /* It lasts until the program exits or the user interrupts: through forks, SIGSTOP and sleep. */
    bool whole;
    bool long_turns; /* as in the options */
};

#define SR_SLEPT_THROUGH_WINDOW                                                                    \
    "the program did nothing in the window: every thread slept until --timeout"

struct sr_window;

struct sr_recorder {
    const char *name;
    /* Brings the program, whose threads are stopped, to where it can be recorded from. Sets the
     * window's `executable`. If that fails, it says why. */
    bool (*hold)(struct sr_window *window);
    /* The mappings of the program, without the recorder's own. Returns 0 or an errno. */
    int (*read_maps)(void *window, struct sr_maps *maps);
    /* Appends events while sr_window_is_open. It then stops every thread, and unless the program is
     * dead the replay equals its memory. */
    void (*run)(struct sr_window *window);
};

/* Set the first five members, and zero the rest. The trace starts as zeros. */
struct sr_window {
    const struct sr_recorder *recorder;
    struct sr_tracee *tracee;
    struct sr_window_limits limits;
    struct sr_trace *trace;
    struct sr_error *error;
    /* Optional. The program is about to open that file, and holds still. */
    void (*before_open)(struct sr_window *window, struct sr_slice path);

    char executable[64]; /* a link in /proc to the program's file */
    uint64_t channel;    /* the address of the Valgrind tool's */
    struct sr_mirror *mirror;
    bool failed;     /* a recorder sets it, with the error */
    sr_instant last; /* if not 0, the later events are checked and then dropped */
    double opened;
    size_t most_events;
};

/* Call it after `hold`, once the trace's timeline has its layout. On success the replay of the
 * events has been compared with the process, which is left stopped. */
bool sr_window_record(struct sr_window *window);

/* For the recorders: */

bool sr_window_is_open(struct sr_window *window);
/* The first cause stands. */
void sr_window_close(struct sr_window *window, enum sr_ending ending);
/* Call it before a system call of the thread at that position in the trace's `tids`. It takes any
 * account, and returns whether the window can go on past the call. */
bool sr_window_admit_call(struct sr_window *window, uint32_t thread,
                          const struct user_regs_struct *call);

#endif
