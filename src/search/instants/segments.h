/* Divides a timeline by what is under way. A segment is one operation, such as a call, or a stretch
 * between two. It is found from the events and the truth alone, so any timeline has them. */
#ifndef SR_SEARCH_INSTANTS_SEGMENTS_H
#define SR_SEARCH_INSTANTS_SEGMENTS_H

#include "engine/timeline/timeline.h"

/* The same on every build. */
enum sr_activity {
    SR_DOES_CALL = 1 << 0,
    SR_DOES_RETURN = 1 << 1,
    SR_DOES_LINE = 1 << 2,
    SR_DOES_SWITCH = 1 << 3, /* any other change of stack */
    SR_DOES_NATIVE = 1 << 4, /* to or from C */
    SR_DOES_GENERATOR = 1 << 5,
    SR_DOES_TASK = 1 << 6,
    SR_DOES_GREENLET = 1 << 7,
    SR_DOES_START = 1 << 8, /* of a thread, unless a task or a greenlet is in it */
    SR_DOES_END = 1 << 9,
    SR_DOES_LIST = 1 << 10,
    SR_DOES_MAP = 1 << 11,
    SR_DOES_UNMAP = 1 << 12,
    SR_DOES_CHUNK = 1 << 13,
    SR_DOES_MAKE_CODE = 1 << 14,
    SR_DOES_FREE_CODE = 1 << 15,
    SR_DOES_COPY_CODE = 1 << 16, /* for one thread */
    SR_DOES_FRAME_OBJECT = 1 << 17,
    SR_DOES_INTERPRETER = 1 << 18,
    SR_DOES_OPERATION = 1 << 19, /* some stack is changing */
};

struct sr_segment {
    sr_instant first;  /* it lasts until the next one's */
    uint32_t activity; /* enum sr_activity bits */
    uint32_t fields;   /* a hash of the set of fields that an operation stores, or 0 */
};

/* All zeros is empty. */
struct sr_segments {
    SR_ARRAY(struct sr_segment) list; /* they hold every instant from the start to the end */
    SR_ARRAY(uint32_t) marks;         /* room that is reused */
};

void sr_segments_find(struct sr_segments *segments, const struct sr_timeline *timeline);
void sr_segments_release(struct sr_segments *segments);

/* The position of the segment that holds an instant from the timeline's start on. */
size_t sr_segment_at(const struct sr_segments *segments, sr_instant instant);

/* Appends "call, to or from C". */
void sr_activity_describe(uint32_t activity, struct sr_text *text);

#endif
