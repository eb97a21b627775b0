#include "cpython/model/running_task.h"

#include "cpython/model/generators.h"
#include "cpython/model/heap.h"
#include "cpython/model/loop.h"
#include "cpython/model/task_links.h"
#include "cpython/model/task_registry.h"

enum { TASK_FINISHED = 2 };

void sr_task_enter(struct sr_model *model, struct sr_model_task *task) {
    task->phase = SR_TASK_RUNNING;
    task->outer = *sr_running_task(model);
    *sr_running_task(model) = task;
    sr_generator_resume(model, task->coroutine, SR_RESUME_FROM_C);
    for (size_t i = 0; i < SR_LINK_BLOCKS; i++)
        sr_model_deallocate(model, &task->wait[i]);
}

void sr_task_leave(struct sr_model *model, const struct sr_model_task *task) {
    *sr_running_task(model) = task->outer;
    sr_put_running_task(model, task->outer);
}

void sr_task_finishing(struct sr_model *model) {
    sr_link_release_group(model, *sr_running_task(model));
}

void sr_task_finished(struct sr_model *model) {
    struct sr_model_task *task = *sr_running_task(model);
    task->phase = SR_TASK_DONE;
    sr_put(model, task->block.address, SR_TASK_STATE, TASK_FINISHED);
    /* A weak set keeps it until it is freed. */
    if (task->weakref.address == 0)
        sr_registry_remove(model, task);
    if (task->link != SR_TASK_LINK_NONE) /* the loop has been given its callback */
        sr_put(model, task->block.address, SR_TASK_CALLBACK, 0);
    sr_task_leave(model, task);
    if (task->is_starting)
        sr_link_drop_coroutine(model, task);
    sr_link_free_if_unused(model, task);
    sr_loop_leave_handle(model);
}
