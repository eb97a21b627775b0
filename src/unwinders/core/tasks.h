/* Samples asyncio tasks and parked greenlets. */
#ifndef SR_UNWINDERS_CORE_TASKS_H
#define SR_UNWINDERS_CORE_TASKS_H

#include "unwinders/core/sampler.h"
#include "unwinders/core/task_names.h"
#include "unwinders/core/task_table.h"

/* All zeros but `sampler` and `objects.reader` is ready for use. */
struct sr_tasks {
    struct sr_core_sampler *sampler;
    struct sr_async_roots roots;
    struct sr_objects objects;
    struct sr_task_table table;
    sr_account lists; /* the table's, in this attempt */
    size_t reached;   /* the entries from here on did not fit in the last attempt */
    struct sr_task_names names;
    SR_VECTOR(struct sr_task) results;
};

/* Appends to the sampler's output, and nothing else may do so afterwards. */
void sr_tasks_sample(struct sr_tasks *tasks, struct sr_sample *sample);
void sr_tasks_free(struct sr_tasks *tasks);

#endif
