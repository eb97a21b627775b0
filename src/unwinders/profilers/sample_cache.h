/* Remembers the samples of a profiler that starts each one from the same frozen process.
 *
 * Such a sample depends only on the bytes that its reads get, and most schedules give it bytes
 * that it has had before. The cache then makes the same reads of the host and gives the same
 * answer, without running the profiler. A sample that writes is not remembered. */
#ifndef SR_UNWINDERS_PROFILERS_SAMPLE_CACHE_H
#define SR_UNWINDERS_PROFILERS_SAMPLE_CACHE_H

#include "engine/runner/host.h"

/* How a sample ended. */
struct sr_sample_end {
    bool failed;
    struct sr_slice text; /* its output, or if it failed its message */
};

struct sr_sample_cache;

struct sr_sample_cache *sr_sample_cache_new(void);
void sr_sample_cache_free(struct sr_sample_cache *cache);

/* Forgets everything, for another frozen process or another timeline. */
void sr_sample_cache_clear(struct sr_sample_cache *cache);

/* Starts a sample, and reads for as long as it knows what the profiler would. Returns null if that
 * led to the end, with *ending set until the next call. Otherwise the profiler must take the
 * sample through the returned host, which serves the reads so far again without counting them. */
struct sr_host *sr_sample_cache_recall(struct sr_sample_cache *cache, struct sr_host *host,
                                       struct sr_sample_end *ending);
/* Ends a sample that the profiler took. */
void sr_sample_cache_keep(struct sr_sample_cache *cache, struct sr_sample_end ending);

#endif
