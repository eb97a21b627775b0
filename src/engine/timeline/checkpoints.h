/* A long timeline's memory at any instant, at a cost that does not depend on how far it moves.
 *
 * Moving does nothing. A page is brought to the instant when it is read, from its last checkpoint
 * and by its own events alone. So a run pays only for the pages that it reads, and for those that
 * its writes have changed. Private to sr_playback.
 *
 * It gives the same bytes as sr_memory, except that each page of a store is written or not on its
 * own. No real store runs from an unmapped page into a mapped one. */
#ifndef SR_ENGINE_TIMELINE_CHECKPOINTS_H
#define SR_ENGINE_TIMELINE_CHECKPOINTS_H

#include "engine/timeline/timeline.h"

struct sr_checkpoints;

/* Sorts the events by page. The timeline must outlive it, and must not change. */
struct sr_checkpoints *sr_checkpoints_new(const struct sr_timeline *timeline);
void sr_checkpoints_free(struct sr_checkpoints *memory);

/* Each is as for sr_memory. No instant may be past the end, and an advance may not go back. */
void sr_checkpoints_restart(struct sr_checkpoints *memory, sr_instant instant);
void sr_checkpoints_advance(struct sr_checkpoints *memory, sr_instant instant);
size_t sr_checkpoints_read(struct sr_checkpoints *memory, uint64_t address, void *buffer,
                           size_t length);
size_t sr_checkpoints_write(struct sr_checkpoints *memory, uint64_t address, const void *bytes,
                            size_t length);

#endif
