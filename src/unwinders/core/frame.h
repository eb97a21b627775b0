/* Decodes one _PyInterpreterFrame. */
#ifndef SR_UNWINDERS_CORE_FRAME_H
#define SR_UNWINDERS_CORE_FRAME_H

#include "unwinders/core/code_cache.h"

/* From 3.14 the low bits of a frame's references are a tag, and a cleared one is 1. */
#define SR_TAG_BITS UINT64_C(3)

/* One frame of a chain, whether or not it is shown. */
struct sr_link {
    uint64_t address, previous;
    struct sr_code *code; /* null for an entry frame */
    uint64_t bytecode;    /* the copy that it runs */
    int32_t index;        /* of its instruction */
    uint32_t instruction_claim;
    uint8_t owner;
    bool entered_from_c; /* an entry frame, or on 3.11 a frame that C called */
};

typedef SR_VECTOR(struct sr_link) sr_links;

/* False if these bytes cannot be a live frame. */
bool sr_frame_decode(struct sr_reader *reader, struct sr_code_cache *codes,
                     const struct sr_view *frame, struct sr_link *link);

/* Sets link->index. False if `instruction` does not point into link->bytecode. */
bool sr_frame_set_instruction(struct sr_link *link, uint64_t instruction);

/* Shims, and frames that have not reached their first RESUME, are not. */
static inline bool sr_frame_is_shown(const struct sr_link *link) {
    return link->code != NULL && (link->owner == SR_OWNER_GENERATOR ||
                                  link->index >= (int64_t)link->code->header.first_traceable);
}

#endif
