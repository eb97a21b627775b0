/* The table of tasks and greenlets: which exist, and whose child each is. Everything that it reads
 * is charged to the current account. */
#ifndef SR_UNWINDERS_CORE_TASK_TABLE_H
#define SR_UNWINDERS_CORE_TASK_TABLE_H

#include "unwinders/core/runtime.h"
#include "unwinders/core/task_entries.h"

/* Replaces the table. Returns whether it is whole. */
bool sr_task_table_read(struct sr_task_table *table, const struct sr_runtime *runtime,
                        struct sr_objects *objects, const struct sr_async_roots *roots);
void sr_task_table_free(struct sr_task_table *table, struct sr_heap *heap);

#endif
