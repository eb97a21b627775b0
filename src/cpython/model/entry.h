/* Entering the evaluation loop from C and leaving it: the C stack, cframes and entry frames. */
#ifndef SR_CPYTHON_MODEL_ENTRY_H
#define SR_CPYTHON_MODEL_ENTRY_H

#include "cpython/model/state.h"

/* Adds an entry level and then `frame`, and links them in. */
void sr_entry_enter(struct sr_model *model, enum sr_level_kind kind,
                    const struct sr_model_frame *frame, struct sr_model_generator *generator);

/* After a level was popped: makes the level below current. 3.11 has no entry frame to stop on, so
 * there it leaves the loop as well. */
void sr_entry_return_to_caller(struct sr_model *model);

/* Removes the entry level on top. */
void sr_entry_leave(struct sr_model *model);

/* Maps the C stack of a thread that is starting, and unmaps that of one that is ending. */
void sr_entry_make_stack(struct sr_model *model);
void sr_entry_destroy_stack(struct sr_model *model);

#endif
