/* str objects. */
#ifndef SR_CPYTHON_MODEL_STRINGS_H
#define SR_CPYTHON_MODEL_STRINGS_H

#include "cpython/model/state.h"

/* All zeros is a compact string that has never been hashed. */
struct sr_string_form {
    struct sr_block *data; /* makes it non-compact, and gets the block of its characters */
    uint32_t surrogate;    /* is stored for each U+FFFD of the text */
    uint64_t noise;        /* chooses the values that do not depend on the text */
};

/* `utf8` is valid. `code` is the true code that it belongs to, or SR_NO_INDEX. */
struct sr_block sr_model_make_string(struct sr_model *model, struct sr_slice utf8, uint32_t code,
                                     struct sr_string_form form);

#endif
