/* Samples every thread of every interpreter. */
#ifndef SR_UNWINDERS_CORE_THREADS_H
#define SR_UNWINDERS_CORE_THREADS_H

#include "unwinders/core/sampler.h"

struct sr_thread_entry {
    uint64_t address;
    struct sr_thread result;
    size_t first_frame;
    struct sr_chain chain;
    unsigned still_failures;
    bool wanted;
    bool deferred; /* in this attempt, because the journal was full */
};

/* All zeros but `sampler` is ready for use. */
struct sr_threads {
    struct sr_core_sampler *sampler;
    SR_VECTOR(struct sr_thread_entry) entries;
    SR_VECTOR(struct sr_thread) results;
    bool lists_whole;
};

/* Starts the sampler's output afresh. */
void sr_threads_sample(struct sr_threads *threads);
/* Call it when the output is complete, because the results point into that. */
void sr_threads_publish(struct sr_threads *threads, struct sr_sample *sample);
void sr_threads_free(struct sr_threads *threads);

/* Opens an account and walks the thread, unless its state is unreadable, which a null `thread`
 * means, or has passed to a thread with another tid. */
void sr_threads_walk_one(struct sr_core_sampler *sampler, struct sr_view *thread, uint64_t tid,
                         int64_t interpreter, struct sr_chain *chain);

#endif
