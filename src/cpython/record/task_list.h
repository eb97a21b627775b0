/* Which asyncio tasks exist: the pending ones in its sets up to 3.13, and those on its lists from
 * 3.14. Tasks that are written in Python are left out. */
#ifndef SR_CPYTHON_RECORD_TASK_LIST_H
#define SR_CPYTHON_RECORD_TASK_LIST_H

#include "cpython/record/thread_list.h"
#include "cpython/record/watched_reads.h"

/* Set `lookout.frozen`, and zero the rest. */
struct sr_task_roll {
    struct sr_lookout lookout;
    sr_frozen_objects tasks; /* one may be there twice */
    bool editing;            /* a set is changing, and may hide tasks that have not ended */
    size_t list_count;
};

/* Whether the timeline has the symbols that lead to its tasks. */
bool sr_task_roll_can_be_called(const struct sr_timeline *timeline);

/* Call it after each sr_roster_follow, with the same event. Returns whether it looked again. */
bool sr_task_roll_follow(struct sr_task_roll *roll, const struct sr_roster *roster,
                         const struct sr_event *event);
void sr_task_roll_release(struct sr_task_roll *roll);

#endif
