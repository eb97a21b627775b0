#include "search/mutate/run_stats.h"

/* What takes about as long as one event, and what an access or a reported frame takes in events. */
enum { BYTES_PER_EVENT = 64, EVENTS_PER_ACCESS = 6, EVENTS_PER_FRAME = 4 };
enum { EVENTS_PER_FIXED_SAMPLE = 200 };

static uint16_t clamp(uint64_t count) {
    return (uint16_t)SR_MIN(count, UINT16_MAX - 1);
}

static void count_stores(struct sr_run_stats *stats, const struct sr_subject *subject) {
    const struct sr_timeline *timeline = &subject->timeline;
    const sr_instant *starts = timeline->step_starts.items;
    for (size_t i = 0, kept = 0; !subject->fixed && i < subject->given_steps; i++) {
        if (sr_model_skip_reason(subject->model, i) != NULL) {
            stats->stores[i] = SR_STEP_SKIPPED;
            continue;
        }
        sr_instant end =
            kept + 1 < timeline->step_starts.count ? starts[kept + 1] : sr_timeline_end(timeline);
        stats->stores[i] = clamp(end - starts[kept++]);
    }
    for (size_t kind = 0; kind < SR_KIND_COUNT; kind++)
        stats->objects[kind] = clamp(timeline->object_counts[kind]);
}

/* Returns the bytes copied. */
static uint64_t count_reads(struct sr_run_stats *stats, const struct sr_outcome *outcome) {
    uint64_t copied = 0;
    stats->sample_count = clamp(SR_MIN(outcome->samples, SR_RUN_STATS_SAMPLES));
    for (size_t i = 0; i < outcome->trace_count; i++) {
        const struct sr_access *access = &outcome->trace[i];
        uint16_t *reads = stats->reads[SR_MIN(access->sample - 1, SR_RUN_STATS_SAMPLES - 1)];
        uint16_t *longest = &stats->longest_read[access->kind];
        reads[access->kind] = clamp(access->nth_of_kind);
        reads[SR_KIND_NONE] = clamp(access->nth);
        *longest = SR_MAX(*longest, clamp(access->length));
        copied += access->copied;
        if (access->nth > 1 && i > 0 && access->kind != SR_KIND_NONE)
            stats->read_next[access[-1].kind] |= UINT64_C(1) << access->kind;
    }
    return copied;
}

void sr_run_stats_take(struct sr_run_stats *stats, const struct sr_execution *execution) {
    *stats = (struct sr_run_stats){.cost = SR_FUZZ_EVENTS};
    if (!execution->ran)
        return;
    const struct sr_outcome *outcome = execution->outcome;
    const struct sr_timeline *timeline = sr_subject_modelled(&execution->subject);
    count_stores(stats, &execution->subject);
    uint64_t bytes = count_reads(stats, outcome) / 8 + timeline->bytes.length +
                     (uint64_t)outcome->answer.text_length * outcome->samples;
    uint64_t cost = timeline->events.count + bytes / BYTES_PER_EVENT +
                    outcome->accesses * EVENTS_PER_ACCESS +
                    (uint64_t)outcome->deepest * outcome->samples * EVENTS_PER_FRAME;
    /* On a fixed timeline no mutation makes a sample cheaper, so only their number counts. */
    if (execution->subject.fixed)
        cost = (uint64_t)outcome->samples * EVENTS_PER_FIXED_SAMPLE;
    /* Nor does one make a profiler read less of the interpreter. */
    if (execution->subject.test_case.real)
        cost = sr_timeline_end(timeline) - timeline->start;
    stats->cost = (uint32_t)SR_MIN(cost, UINT32_MAX);
}
