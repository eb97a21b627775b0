/* Turns chains of links into the frames that a user sees. */
#ifndef SR_UNWINDERS_CORE_OUTPUT_H
#define SR_UNWINDERS_CORE_OUTPUT_H

#include "unwinders/core/frame.h"

/* The frames of one sample. All zeros is empty. */
struct sr_output {
    SR_VECTOR(struct sr_frame) frames;
    bool marks_loops;
    struct sr_link last_loop; /* only a bug switch looks at it */
};

/* Appends the shown frames, with one native marker wherever C code stands above a shown frame.
 * False if memory runs out, and then nothing is appended. */
bool sr_output_append(struct sr_output *output, struct sr_heap *heap, const sr_links *links,
                      size_t first, size_t count);

/* How many more frames one stack may have, if `pending` links are still to be appended. */
size_t sr_output_room(const struct sr_output *output, size_t pending);

/* Null for no frames. It holds until the next append. */
static inline const struct sr_frame *sr_output_frames(const struct sr_output *output, size_t first,
                                                      size_t count) {
    return count == 0 ? NULL : &output->frames.items[first];
}

#endif
