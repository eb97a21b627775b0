/* A timeline's memory at one instant, mapped by pages as the kernel maps it. It moves forward by
 * applying events and back by undoing them. While in use, the timeline may only grow. */
#ifndef SR_ENGINE_TIMELINE_MEMORY_H
#define SR_ENGINE_TIMELINE_MEMORY_H

#include "engine/timeline/timeline.h"

struct sr_memory;

struct sr_memory *sr_memory_new(void);
void sr_memory_free(struct sr_memory *memory);

/* Goes to `instant` of `timeline` with every sr_memory_write undone. On the same timeline as last
 * time, this costs only the distance moved. */
void sr_memory_restart(struct sr_memory *memory, const struct sr_timeline *timeline,
                       sr_instant instant);
/* Moves forward to `instant`, or to the end. An earlier instant changes nothing. */
void sr_memory_advance(struct sr_memory *memory, sr_instant instant);
sr_instant sr_memory_instant(const struct sr_memory *memory);

/* Both stop at the first unmapped page and return the bytes done. */
size_t sr_memory_read(struct sr_memory *memory, uint64_t address, void *buffer, size_t length);
size_t sr_memory_write(struct sr_memory *memory, uint64_t address, const void *bytes,
                       size_t length);
/* The page that holds it, until the memory next changes, or null if it is unmapped. A page that
 * has not been written is sr_zero_page. */
const void *sr_memory_page(struct sr_memory *memory, uint64_t address);
extern const uint64_t sr_zero_page[SR_PAGE / SR_WORD];
/* A number of up to 8 bytes, or 0 unless all of them are mapped. It is faster than a read. */
uint64_t sr_memory_number(struct sr_memory *memory, uint64_t address, size_t size);

#endif
