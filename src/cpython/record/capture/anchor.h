/* Records what 3.15 would do with last_profiled_frame, although no profiler has set it.
 *
 * Wherever a frame leaves the chain, the interpreter compares the anchor with that frame. We make
 * the comparison come out equal, so that the real code runs its update in its real order. That
 * becomes a test and guarded events, and is then undone in the process. */
#ifndef SR_CPYTHON_RECORD_ANCHOR_H
#define SR_CPYTHON_RECORD_ANCHOR_H

#include "cpython/record/capture/mirror.h"

/* Appends the test, or a guarded store or addition. */
void sr_anchor_append(struct sr_timeline *timeline, uint32_t strand, enum sr_event_kind kind,
                      uint64_t address, uint64_t value);
/* Fails, for a build that loads an anchor: we could not tell with what that is compared. */
bool sr_anchor_refuse_load(struct sr_error *error);

/* The rest is for the stepper. The Valgrind tool does the same inside the process. */

/* One thread's update. All zeros, but for the first four members, is none under way. */
struct sr_anchor_update {
    pid_t tid;
    uint32_t strand;
    struct sr_mirror *mirror;
    struct sr_timeline *timeline;
    uint64_t thread_state;
    unsigned stores_left;
};

/* After a comparison or a load. Sets the zero flag in the thread if it compared an anchor. Fails
 * if it loaded one. */
bool sr_anchor_after_read(struct sr_anchor_update *update, const struct sr_instruction *instruction,
                          const struct user_regs_struct *before, struct user_regs_struct *after,
                          struct sr_error *error);

/* After a store. Returns whether it was part of the update, and so has been recorded. */
bool sr_anchor_after_store(struct sr_anchor_update *update, struct sr_extent extent);

#endif
