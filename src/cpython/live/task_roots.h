/* Finds where a live process keeps its asyncio tasks. */
#ifndef SR_CPYTHON_LIVE_TASK_ROOTS_H
#define SR_CPYTHON_LIVE_TASK_ROOTS_H

#include <stackrace/unwind.h>

#include "cpython/live/attach.h"

/* Sets the members of *roots that concern tasks. `tasks` stays false if asyncio is not in use. */
bool sr_find_task_roots(const struct sr_attached *process, struct sr_async_roots *roots,
                        struct sr_error *error);

/* Whether there may be tasks to which no root leads: those of a subinterpreter where tasks are kept
 * in sets, and those written in Python where they are kept in lists. */
bool sr_may_have_tasks_out_of_reach(const struct sr_attached *process);

#endif
