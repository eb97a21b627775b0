/* Each task's true parent. That is the task which waits for it. Failing that, from 3.14 it is the
 * one that the task says awaits it. Up to 3.13 it is behind the first done callback that leads to
 * one: a TaskGroup's, or one that closes over a future which a task waits for, as gather's does.
 * Of several tasks, it is the one at the lowest address. */
#ifndef SR_RECORD_TASK_PARENTS_H
#define SR_RECORD_TASK_PARENTS_H

#include "record/lookout.h"

/* Set `lookout.frozen`, and zero the rest. The answers hold until the lookout is hit. */
struct sr_task_parents {
    struct sr_lookout lookout;
    struct sr_address_map waiters; /* by future */
    bool editing;                  /* one of the sets that it has read is changing */
};

/* Forgets everything. Then every task must be entered before any is asked about. */
void sr_task_parents_release(struct sr_task_parents *parents);
void sr_task_parents_enter(struct sr_task_parents *parents, uint64_t task);
/* 0 for none. */
uint64_t sr_task_parents_find(struct sr_task_parents *parents, uint64_t task);

#endif
