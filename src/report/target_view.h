/* The target at one instant, and the words for what is in it. Private to src/report.
 * Each sr_say function appends printable text. */
#ifndef SR_REPORT_TARGET_VIEW_H
#define SR_REPORT_TARGET_VIEW_H

#include "engine/timeline/memory.h"
#include "engine/timeline/object_lookup.h"
#include "report/moments.h"

struct sr_target_view {
    const struct sr_story_source *source;
    const struct sr_timeline *timeline;
    struct sr_memory *memory;
    struct sr_object_lookup lookup;
    SR_ARRAY(uint32_t) strand_numbers; /* as the case calls them */
};

void sr_target_view_open(struct sr_target_view *view, const struct sr_story_source *source);
void sr_target_view_close(struct sr_target_view *view);

/* Goes back to the timeline's start. */
void sr_target_view_rewind(struct sr_target_view *view);
/* Moves on to the end of a moment, with the write that it makes. */
void sr_target_view_pass(struct sr_target_view *view, const struct sr_moment *moment);

/* Up to 8 bytes as a number. False if they are not mapped. */
bool sr_target_view_peek(struct sr_target_view *view, uint64_t address, size_t width,
                         uint64_t *value);
/* What lies there now, or lay there last, or null. A dead frame is preferred to its chunk. */
const struct sr_object *sr_target_view_object_at(struct sr_target_view *view, uint64_t address);

/* The strand that had this id last by `instant`, or that gets it first. SR_NO_INDEX if none. */
uint32_t sr_target_view_find_strand(const struct sr_target_view *view, uint64_t id,
                                    sr_instant instant);

/* A name or a path, shortened in the middle if it is long. */
void sr_say_text(struct sr_text *text, struct sr_slice untrusted);
/* The same, to stand beside `other`. If they differ, so does what is said of them: a long one keeps
 * the place where they part, and gives its length. */
void sr_say_text_beside(struct sr_text *text, struct sr_slice untrusted, struct sr_slice other);
/* "f": the qualified name of a true code, or "<native>" for SR_NO_INDEX. */
void sr_say_code(const struct sr_target_view *view, struct sr_text *text, uint32_t code);
/* "thread 1", "task Task-1". */
void sr_say_strand(const struct sr_target_view *view, struct sr_text *text, uint32_t strand);
/* "chunk 1", "frame of f", "freed code f". */
void sr_say_object(struct sr_target_view *view, struct sr_text *text,
                   const struct sr_object *object);
/* "16384", "NULL", "frame of f". */
void sr_say_value(struct sr_target_view *view, struct sr_text *text, enum sr_field field,
                  uint64_t value);
/* "1 read", "2 reads". */
void sr_say_count(struct sr_text *text, uint64_t count, const char *noun);
/* "code object", for SR_KIND_CODE. */
const char *sr_kind_noun(enum sr_kind kind);
const char *sr_strand_noun(enum sr_strand_kind kind);

#endif
