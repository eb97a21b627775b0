/* What an unwinder's writes change in a long timeline: the words that it writes, and those that the
 * target then stores under a guard. Moving forward costs only the events that can change them, not
 * the distance. Private to sr_playback. */
#ifndef SR_ENGINE_TIMELINE_CHANGED_WORDS_H
#define SR_ENGINE_TIMELINE_CHANGED_WORDS_H

#include "engine/timeline/timeline.h"

struct sr_changed_words;

/* The timeline must outlive it, and must not change. */
struct sr_changed_words *sr_changed_words_new(const struct sr_timeline *timeline);
void sr_changed_words_free(struct sr_changed_words *memory);

/* Each is as for sr_memory. No instant may be past the end, and an advance may not go back. */
void sr_changed_words_restart(struct sr_changed_words *memory, sr_instant instant);
void sr_changed_words_advance(struct sr_changed_words *memory, sr_instant instant);
size_t sr_changed_words_read(struct sr_changed_words *memory, uint64_t address, void *buffer,
                             size_t length);
size_t sr_changed_words_write(struct sr_changed_words *memory, uint64_t address, const void *bytes,
                              size_t length);

#endif
