#include <stackrace/unwind.h>
#include <stdlib.h>

#include "unwinders/core/tasks.h"
#include "unwinders/core/threads.h"

struct sr_unwinder {
    struct sr_core_sampler sampler;
    struct sr_threads threads;
    struct sr_tasks tasks;
    struct sr_sample sample;
};

struct sr_unwinder *sr_unwinder_new(const struct sr_layout *layout,
                                    const struct sr_target *target) {
    struct sr_unwinder *unwinder = calloc(1, sizeof *unwinder);
    if (unwinder == NULL)
        return NULL;
    struct sr_reader *reader = &unwinder->sampler.walker.reader;
    reader->layout = *layout;
    reader->target = *target;
    reader->ahead.target = &reader->target;
    reader->heap.used = sizeof *unwinder;
    reader->journal.heap = reader->ahead.heap = &reader->heap;
    unwinder->threads.sampler = unwinder->tasks.sampler = &unwinder->sampler;
    unwinder->tasks.objects.reader = reader;
    return unwinder;
}

void sr_unwinder_follow(struct sr_unwinder *unwinder, const struct sr_async_roots *roots) {
    unwinder->tasks.roots = *roots;
    unwinder->sampler.output.marks_loops = roots->tasks;
}

void sr_unwinder_watch(struct sr_unwinder *unwinder, struct sr_watch watch) {
    unwinder->sampler.walker.reader.journal.watch = watch;
}

const struct sr_sample *sr_unwinder_sample(struct sr_unwinder *unwinder) {
    struct sr_walker *walker = &unwinder->sampler.walker;
    bool with_tasks = unwinder->tasks.roots.tasks || unwinder->tasks.roots.greenlets != 0;
    unwinder->sample = (struct sr_sample){.partial = true, .tasks_partial = with_tasks};
    sr_code_cache_start_sample(&walker->codes, &walker->reader.heap);
    if (!sr_runtime_correct_layout(&unwinder->sampler.runtime, &walker->reader))
        return &unwinder->sample;

    sr_threads_sample(&unwinder->threads);
    if (with_tasks)
        sr_tasks_sample(&unwinder->tasks, &unwinder->sample);
    sr_threads_publish(&unwinder->threads, &unwinder->sample);
    sr_anchors_end_sample(&walker->anchors, &walker->reader.heap);
    return &unwinder->sample;
}

size_t sr_unwinder_memory(const struct sr_unwinder *unwinder) {
    return unwinder->sampler.walker.reader.heap.used;
}

void sr_unwinder_free(struct sr_unwinder *unwinder) {
    if (unwinder == NULL)
        return;
    struct sr_core_sampler *sampler = &unwinder->sampler;
    sr_tasks_free(&unwinder->tasks);
    sr_threads_free(&unwinder->threads);
    SR_VECTOR_FREE(&sampler->walker.reader.heap, sampler->runtime.interpreters);
    SR_VECTOR_FREE(&sampler->walker.reader.heap, sampler->output.frames);
    sr_walker_free(&sampler->walker);
    free(unwinder);
}
