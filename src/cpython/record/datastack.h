/* Follows one thread's chunks, and the frames that its top makes and unmakes in them. */
#ifndef SR_CPYTHON_RECORD_DATASTACK_H
#define SR_CPYTHON_RECORD_DATASTACK_H

#include "cpython/record/object_index.h"

/* All zeros is a thread with no chunk. */
struct sr_datastack {
    uint64_t chunk, top;       /* when they last agreed */
    sr_instant changed;        /* since when */
    SR_ARRAY(uint32_t) frames; /* objects, oldest first */
};

/* Returns whether the thread state's chunk, top and limit agree with one another. */
bool sr_datastack_follow(struct sr_datastack *stack, struct sr_object_index *object_index,
                         uint64_t thread);
/* These two go by the last chunk and top that agreed. */
bool sr_datastack_holds(const struct sr_datastack *stack, const struct sr_decoder *decoder,
                        uint64_t frame);
bool sr_datastack_is_empty(const struct sr_datastack *stack, const struct sr_decoder *decoder);
/* For a linked frame that was pushed before we looked. */
void sr_datastack_adopt(struct sr_datastack *stack, uint32_t frame);
/* With an object index, marks the frames dead. */
void sr_datastack_release(struct sr_datastack *stack, struct sr_object_index *object_index);

#endif
