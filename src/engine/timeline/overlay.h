/* The words of a timeline that an unwinder's writes can affect, played apart from the rest. Those
 * are the words that it writes, and those that the target tests, adds to or stores under a guard.
 * Private to sr_playback. */
#ifndef SR_ENGINE_TIMELINE_OVERLAY_H
#define SR_ENGINE_TIMELINE_OVERLAY_H

#include "engine/timeline/memory.h"

/* All zeros is empty. */
struct sr_overlay {
    SR_ARRAY(uint64_t) words;
    bool overflowed;
    struct sr_timeline part;      /* only the events that concern the words; it owns nothing else */
    SR_ARRAY(sr_instant) origins; /* where each of those is in the whole timeline */
    struct sr_memory *memory;     /* null until it is prepared for the present words */
};

void sr_overlay_release(struct sr_overlay *overlay);

/* Adds the words that hold these bytes. Returns whether it had them all, and so is still prepared.
 */
bool sr_overlay_cover(struct sr_overlay *overlay, uint64_t address, size_t length);
/* Call it before each run. False if the words are too many to be worth it. */
bool sr_overlay_prepare(struct sr_overlay *overlay, const struct sr_timeline *timeline);

/* The instant of overlay->memory that stands for this one of the whole timeline. */
sr_instant sr_overlay_instant(const struct sr_overlay *overlay, sr_instant instant);
/* Puts its words into a copy of the `length` bytes at `address`. */
void sr_overlay_patch(struct sr_overlay *overlay, uint64_t address, void *buffer, size_t length);

#endif
