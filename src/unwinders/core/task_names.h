/* The names of the tasks in one sample. */
#ifndef SR_UNWINDERS_CORE_TASK_NAMES_H
#define SR_UNWINDERS_CORE_TASK_NAMES_H

#include "unwinders/core/objects.h"
#include "unwinders/core/strings.h"

/* All zeros is empty. */
struct sr_task_names {
    struct sr_task_name *newest;
    sr_utf8 text;
};

/* Sets the task's name from a str or, as from 3.12 until someone asks for it, a bare number.
 * The text lasts until sr_task_names_drop. */
bool sr_task_names_read(struct sr_task_names *names, struct sr_objects *objects, uint64_t name,
                        struct sr_task *task);
void sr_task_names_drop(struct sr_task_names *names, struct sr_heap *heap);

#endif
