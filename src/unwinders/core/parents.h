/* Finds which task awaits which. */
#ifndef SR_UNWINDERS_CORE_PARENTS_H
#define SR_UNWINDERS_CORE_PARENTS_H

#include "unwinders/core/task_entries.h"

/* Sets each task's parent, and each entry's depth. False if some link could not be read. */
bool sr_parents_find(struct sr_task_table *table, struct sr_objects *objects);

#endif
