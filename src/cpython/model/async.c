#include "cpython/model/async.h"

#include "cpython/model/greenlets.h"
#include "cpython/model/heap.h"
#include "cpython/model/task_registry.h"

struct sr_model_async *sr_async_new(void) {
    return sr_alloc(sizeof(struct sr_model_async));
}

void sr_async_free(struct sr_model_async *async) {
    for (size_t i = 0; i < SR_MODEL_GREENLETS; i++)
        sr_thread_release(&async->greenlets[i].parked);
    for (size_t i = 0; i < SR_COUNT_OF(async->loops); i++)
        sr_code_release(&async->loops[i]);
    SR_RELEASE(async->scheduled.keys);
    SR_RELEASE(async->eager.keys);
    SR_RELEASE(async->copies);
    SR_RELEASE(async->path);
    SR_RELEASE(async->nest);
    free(async);
}

bool sr_async_choose(struct sr_model *model, const struct sr_case *test_case) {
    struct sr_model_async *async = model->async;
    bool had_tasks = async->has_tasks, had_greenlets = async->has_greenlets;
    size_t old_rows = async->greenlet_rows;
    async->has_tasks = async->has_greenlets = false;
    async->greenlet_rows = SR_CASE_GREENLETS;
    for (size_t i = 0; i < test_case->steps.count; i++) {
        enum sr_op op = test_case->steps.items[i].op;
        if (model->skip_reasons.items[i] != NULL)
            continue;
        async->has_tasks |= op == SR_OP_LOOP || op == SR_OP_TASK || op == SR_OP_RUN;
        async->has_greenlets |= op == SR_OP_GREENLET || op == SR_OP_GREENLETS;
        if (op == SR_OP_GREENLETS)
            async->greenlet_rows += test_case->steps.items[i].operands[SR_MANY_TIMES];
    }
    async->greenlet_rows = SR_MIN(async->greenlet_rows, (size_t)SR_MODEL_GREENLETS);
    return async->has_tasks != had_tasks || async->has_greenlets != had_greenlets ||
           async->greenlet_rows != old_rows;
}

bool sr_async_reset(struct sr_model *model) {
    struct sr_model_async *async = model->async;
    for (size_t i = 0; i < SR_COUNT_OF(async->loops); i++)
        sr_code_clear(&async->loops[i], SR_LOOP_CODE);
    async->tasks_made = async->task_slots_used = async->coroutines_used = async->copies.count = 0;
    return async->has_tasks;
}

void sr_async_make_roots(struct sr_model *model) {
    if (model->async->has_tasks) {
        model->async->loop_object =
            sr_model_make_object(model, SR_TYPE_DICT, sr_at(model, SR_OBJECT_SIZE), 0, NULL, 0)
                .address;
        sr_registry_make(model);
    }
    if (model->async->has_greenlets)
        sr_greenlets_make_table(model);
}
