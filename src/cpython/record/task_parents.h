/* Each task's true parents. First come the tasks that wait for it. Then, from 3.14, those that it
 * says await it; up to 3.13, those behind its done callbacks: a TaskGroup's, or one that closes
 * over a future which a task waits for, as gather's does. */
#ifndef SR_CPYTHON_RECORD_TASK_PARENTS_H
#define SR_CPYTHON_RECORD_TASK_PARENTS_H

#include "cpython/record/watched_reads.h"

struct sr_waiter {
    uint64_t task;
    size_t earlier; /* the position plus 1 of another that waits for the same future, or 0 */
};

/* Set `watched.decoder`, and zero the rest. The answers hold until a watched word is written. */
struct sr_task_parents {
    struct sr_watched_reads watched;
    SR_ARRAY(struct sr_waiter) waiters;
    struct sr_address_map last_waiters; /* by future: a position plus 1 */
    sr_decoded_objects found;
    bool editing; /* one of the sets that it has read is changing */
};

/* Forgets everything. Then every task must be entered before any is asked about. */
void sr_task_parents_release(struct sr_task_parents *parents);
void sr_task_parents_enter(struct sr_task_parents *parents, uint64_t task);
/* Replaces `found`. A parent may be there more than once. */
void sr_task_parents_find(struct sr_task_parents *parents, uint64_t task);

#endif
