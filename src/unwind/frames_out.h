/* Turns a chain of links into the frames that a user sees. */
#ifndef SR_UNWIND_FRAMES_OUT_H
#define SR_UNWIND_FRAMES_OUT_H

#include "unwind/frame.h"

typedef SR_VECTOR(struct sr_frame) sr_frames;

/* Appends the shown frames, with one native marker wherever C code stands above a shown frame.
 * False if memory runs out, and then nothing is appended. */
bool sr_frames_append(sr_frames *frames, struct sr_heap *heap, const sr_links *links, size_t first,
                      size_t count);

#endif
