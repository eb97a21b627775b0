/* Follows one thread's cframes. Up to 3.12, each call of the evaluation loop from C adds one. */
#ifndef SR_CPYTHON_RECORD_CFRAMES_H
#define SR_CPYTHON_RECORD_CFRAMES_H

#include "cpython/record/object_index.h"

/* All zeros is a thread that has none. */
struct sr_cframes {
    uint64_t current, root;
    SR_ARRAY(uint32_t) objects; /* outermost first, without the root */
    bool entering;              /* the current one is new, and not yet known to be filled */
    uint64_t awaited_outer;     /* what it will lead to once it is filled, or 0 */
    bool overwritten;           /* by the C stack of the greenlet that the thread is switching to */
};

static inline bool sr_cframes_are_linked(const struct sr_cframes *cframes) {
    return cframes->awaited_outer == 0 && !cframes->overwritten;
}

/* The thread has published another. If that is filled, it was no earlier than `earliest`. */
void sr_cframes_follow(struct sr_cframes *cframes, struct sr_object_index *object_index,
                       uint64_t thread, sr_instant earliest);
/* Takes them afresh from memory, where they must be whole, as after a greenlet switch. */
void sr_cframes_restart(struct sr_cframes *cframes, struct sr_object_index *object_index,
                        uint64_t thread);
/* Call it after any store that may have hit one of them. */
void sr_cframes_note_store(struct sr_cframes *cframes, const struct sr_object_index *object_index,
                           const struct sr_event *event);
/* Whether the current one is the thread's root, or leads straight to it as a greenlet's does. True
 * if there is none. */
bool sr_cframes_at_bottom(const struct sr_cframes *cframes, const struct sr_decoder *decoder);
/* With an object index, marks them dead. */
void sr_cframes_release(struct sr_cframes *cframes, struct sr_object_index *object_index);

#endif
