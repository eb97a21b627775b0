/* Follows the table that a switch hook keeps, and writes a strand for each time that a greenlet
 * stands in it with a frame. sr_async_roots describes the table. */
#ifndef SR_CPYTHON_RECORD_GREENLET_TRUTH_H
#define SR_CPYTHON_RECORD_GREENLET_TRUTH_H

#include "cpython/record/object_index.h"
#include "cpython/record/watched_reads.h"

/* Set `object_index`, and zero the rest. It does nothing unless the timeline has "greenlets". */
struct sr_greenlet_truth {
    struct sr_object_index *object_index;
    struct sr_watched_reads watched;
    struct sr_address_map parked; /* by id: its strand plus 1 */
    SR_ARRAY(uint32_t) strands;   /* of those */
    SR_ARRAY(struct sr_true_frame) frames;
};

/* Call it at the start with a null event, and then after each event has been applied. */
void sr_greenlet_truth_follow(struct sr_greenlet_truth *greenlets, const struct sr_event *event);
void sr_greenlet_truth_release(struct sr_greenlet_truth *greenlets);

#endif
