/* Follows asyncio's tasks, and writes each task's strand.
 *
 * A suspended task's stack is its await chain. A running one's is its thread's stack, from the
 * leaf down to the task's own coroutine. */
#ifndef SR_CPYTHON_RECORD_TASK_TRUTH_H
#define SR_CPYTHON_RECORD_TASK_TRUTH_H

#include "cpython/record/thread_list.h"

struct sr_task_truth;

/* Null unless the timeline has the symbols of asyncio. The others accept null. */
struct sr_task_truth *sr_task_truth_new(struct sr_thread_list *thread_list);
/* Call it after each sr_thread_list_follow, with the same event. */
void sr_task_truth_follow(struct sr_task_truth *tasks, const struct sr_event *event);
/* Operations that are under way stay open. */
void sr_task_truth_free(struct sr_task_truth *tasks);

#endif
