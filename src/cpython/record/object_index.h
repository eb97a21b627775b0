/* Names the objects of a recording, and labels its stores.
 *
 * An object is found when something links it, which is after it was built. So its birth is dated
 * back to the stores that built it, and the labels are given last. */
#ifndef SR_CPYTHON_RECORD_OBJECT_INDEX_H
#define SR_CPYTHON_RECORD_OBJECT_INDEX_H

#include "cpython/record/decoder.h"
#include "cpython/record/store_times.h"

/* Set the first two members, and zero the rest. The objects go into the timeline. */
struct sr_object_index {
    struct sr_decoder decoder;
    struct sr_timeline *timeline;
    struct sr_store_times last_stores;           /* the instant after each */
    struct sr_address_map lines;                 /* by true code and instruction */
    SR_ARRAY(struct sr_line_entry) last_entries; /* by true code */
    struct sr_address_map newest;                /* by address and kind: an object, from 1 */
    struct sr_address_map counts; /* by the words of a reference count: its object, from 1 */
};

static inline sr_instant sr_object_index_now(const struct sr_object_index *object_index) {
    return sr_memory_instant(object_index->decoder.memory);
}

/* Call it after each event of the window has been applied. It marks what the event frees as dead.
 */
void sr_object_index_follow(struct sr_object_index *object_index, const struct sr_event *event);

/* The living object of that kind at that address, or SR_NO_INDEX. */
uint32_t sr_object_index_find(const struct sr_object_index *object_index, enum sr_kind kind,
                              uint64_t address);
/* Finds it, or adds it. No store before `earliest` can have built it. */
uint32_t sr_object_index_note(struct sr_object_index *object_index, enum sr_kind kind,
                              uint64_t address, size_t size, sr_instant earliest);
/* Notes a code object with its strings and tables, and returns its true code. */
uint32_t sr_object_index_note_code(struct sr_object_index *object_index, uint64_t address);
/* As sr_decoder_line, for a frame that runs that true code, but each is decoded only once. */
int32_t sr_object_index_line(struct sr_object_index *object_index,
                             const struct sr_decoded_frame *frame, uint32_t code);
/* Notes a linked frame and what it lies in, and returns the frame's object. */
uint32_t sr_object_index_note_frame(struct sr_object_index *object_index,
                                    const struct sr_decoded_frame *frame, uint32_t code,
                                    sr_instant earliest);
void sr_object_index_note_frame_object(struct sr_object_index *object_index,
                                       const struct sr_decoded_frame *frame, uint32_t code);
/* Says that one object is part of another, and so as old. Accepts SR_NO_INDEX. */
void sr_object_index_embed(struct sr_object_index *object_index, uint32_t inner, uint32_t outer);
/* The latest event ended the object's life. Accepts SR_NO_INDEX. */
void sr_object_index_mark_dead(struct sr_object_index *object_index, uint32_t index);

/* Puts the objects in order of birth, labels the events, and releases the object index. */
void sr_object_index_finish(struct sr_object_index *object_index);
void sr_object_index_release(struct sr_object_index *object_index);

#endif
