#include "cpython/model/budget.h"

#include "cpython/model/heap.h"
#include "cpython/model/task_truth.h"

bool sr_can_afford(const struct sr_model *model, uint64_t times, uint64_t events,
                   const struct sr_model_code *code, uint64_t bytes) {
    /* A frame wastes at most its own size in its chunk or its pool. */
    enum { DEFAULT_FRAME = 256 };
    uint64_t frame_size = code->exists ? code->frame_size : DEFAULT_FRAME;
    /* A call makes three true frames, for its thread and for each task that runs there. */
    uint64_t true_frames = times * 3 * (1 + sr_task_running_count(model));
    return model->timeline->truth.frames.count + true_frames <= SR_MODEL_MAX_TRUE_FRAMES &&
           sr_timeline_end(model->timeline) + (times - 1) * events <= model->options.max_events &&
           times * (3 * frame_size + bytes) <= sr_model_heap_room(model) / 2;
}
