/* Which asyncio tasks exist: the pending ones in its sets up to 3.13, and those on its lists from
 * 3.14. Tasks that are written in Python are left out. */
#ifndef SR_CPYTHON_RECORD_TASK_LIST_H
#define SR_CPYTHON_RECORD_TASK_LIST_H

#include "cpython/record/thread_list.h"
#include "cpython/record/watched_reads.h"

/* Set `watched.decoder`, and zero the rest. */
struct sr_task_list {
    struct sr_watched_reads watched;
    sr_decoded_objects tasks; /* one may be there twice */
    bool editing;             /* a set is changing, and may hide tasks that have not ended */
    uint64_t sets[2];
    struct sr_period life; /* of asyncio's symbols */
    size_t list_count;
};

/* Call it after each sr_thread_list_follow, with the same event. Returns whether it looked again.
 */
bool sr_task_list_follow(struct sr_task_list *list, const struct sr_thread_list *thread_list,
                         const struct sr_event *event);
void sr_task_list_release(struct sr_task_list *list);

#endif
