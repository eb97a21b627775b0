#include "cpython/model/budget.h"

#include "cpython/model/heap.h"
#include "cpython/model/task_truth.h"

bool sr_model_is_full(struct sr_model *model) {
    /* More than any one step maps, but for the repeated ones, which check for themselves. */
    enum { ROOM_FOR_A_STEP = 16 << 20 };
    /* For the limit, this many bytes of long stores weigh as much as one event. */
    enum { BYTES_PER_EVENT = 64 };
    const struct sr_timeline *timeline = model->timeline;
    bool full = SR_MAX(timeline->events.count, timeline->truth.frames.count) +
                    timeline->bytes.length / BYTES_PER_EVENT >
                model->options.max_events;
    model->met_limit |= full;
    return full || sr_model_heap_room(model) < ROOM_FOR_A_STEP;
}

bool sr_can_afford(struct sr_model *model, uint64_t times, uint64_t events,
                   const struct sr_model_code *code, uint64_t bytes) {
    /* A frame wastes at most its own size in its chunk or its pool. */
    enum { DEFAULT_FRAME = 256 };
    uint64_t frame_size = code->exists ? code->frame_size : DEFAULT_FRAME;
    /* A call makes three true frames, for its thread and for each task that runs there. */
    uint64_t true_frames = times * 3 * (1 + sr_task_running_count(model));
    bool has_events =
        sr_timeline_end(model->timeline) + (times - 1) * events <= model->options.max_events;
    model->met_limit |= !has_events;
    return has_events &&
           model->timeline->truth.frames.count + true_frames <= SR_MODEL_MAX_TRUE_FRAMES &&
           times * (3 * frame_size + bytes) <= sr_model_heap_room(model) / 2;
}
