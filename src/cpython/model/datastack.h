/* The current thread's data stack and its chunks. */
#ifndef SR_CPYTHON_MODEL_DATASTACK_H
#define SR_CPYTHON_MODEL_DATASTACK_H

#include "cpython/model/state.h"

/* Returns the address of `size` bytes, which hold whatever was there before. */
uint64_t sr_datastack_push(struct sr_model *model, uint32_t size);
/* Whether that would need no new chunk. */
bool sr_datastack_has_room(const struct sr_model *model, uint32_t size);
/* A push for which there is room, and whose move of the top is left to the next push. */
uint64_t sr_datastack_claim(struct sr_model *model, uint32_t size);
/* Pops the newest frame, which is at `address`. */
/* Returns whether it has left the limit for the caller to put. */
bool sr_datastack_pop(struct sr_model *model, uint64_t address, enum sr_pop_order order);
void sr_datastack_put_limit(struct sr_model *model);
/* Unmaps every chunk of a thread that is ending. */
void sr_datastack_destroy(struct sr_model *model);

#endif
