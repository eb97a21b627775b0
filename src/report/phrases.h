/* One moment or one store, in words. Private to src/report. */
#ifndef SR_REPORT_PHRASES_H
#define SR_REPORT_PHRASES_H

#include "report/scene.h"

/* "chunk 1 header, size 16384". The scene stands at the moment. */
void sr_say_access(struct sr_scene *scene, struct sr_text *text, const struct sr_moment *moment);

/* "size of chunk 1": what the byte at `address` is a part of. Returns its field, and sets *start
 * to where that begins. */
enum sr_field sr_say_place(struct sr_scene *scene, struct sr_text *text, uint64_t address,
                           uint64_t *start);

/* "chunk 1: size = 32768". Moves the scene past the event. `focus` picks one byte of a wide store,
 * or is 0. */
void sr_say_event(struct sr_scene *scene, struct sr_text *text, uint32_t event, uint64_t focus);

/* "thread 1 returns from f; chunk 1 is unmapped". The scene may stand anywhere. */
void sr_say_act(struct sr_scene *scene, struct sr_text *text, const struct sr_moment *moment);

/* The innermost frame of a strand's latest stack at `instant`, or SR_NO_INDEX. */
uint32_t sr_leaf_at(const struct sr_strand *strand, sr_instant instant);

#endif
