/* str objects. */
#ifndef SR_CPYTHON_MODEL_STRINGS_H
#define SR_CPYTHON_MODEL_STRINGS_H

#include "cpython/model/state.h"

/* Makes a str of the narrowest kind that holds `utf8`. With `data`, it is non-compact, as an
 * instance of a subclass is, and *data is the block of its characters. */
struct sr_block sr_model_make_string(struct sr_model *model, struct sr_slice utf8, uint32_t code,
                                     struct sr_block *data);

#endif
