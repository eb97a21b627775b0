#include "search/mutate/run_stats.h"

/* What takes about as long as one event, and what an access or a reported frame takes in events. */
enum { BYTES_PER_EVENT = 64, EVENTS_PER_ACCESS = 6, EVENTS_PER_FRAME = 4 };

static uint16_t clamp(uint64_t count) {
    return (uint16_t)SR_MIN(count, UINT16_MAX - 1);
}

static void stats_steps(struct sr_run_stats *stats, const struct sr_execution *execution) {
    const struct sr_timeline *timeline = &execution->timeline;
    const sr_instant *starts = timeline->step_starts.items;
    size_t count = SR_MIN(timeline->step_starts.count, execution->test_case.steps.count);
    for (size_t i = 0; i < count; i++) {
        sr_instant end = i + 1 < count ? starts[i + 1] : sr_timeline_end(timeline);
        bool skipped = sr_model_skip_reason(execution->model, i) != NULL;
        stats->stores[i] = skipped ? SR_STEP_SKIPPED : clamp(end - starts[i]);
    }
    for (size_t kind = 0; kind < SR_KIND_COUNT; kind++)
        stats->objects[kind] = clamp(timeline->object_counts[kind]);
}

/* Returns the bytes copied. */
static uint64_t stats_reads(struct sr_run_stats *stats, const struct sr_outcome *outcome) {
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
    }
    return copied;
}

void sr_run_stats_take(struct sr_run_stats *stats, const struct sr_execution *execution, bool ran) {
    *stats = (struct sr_run_stats){.cost = SR_FUZZ_EVENTS};
    if (!ran)
        return;
    const struct sr_outcome *outcome = execution->outcome;
    stats_steps(stats, execution);
    uint64_t bytes = stats_reads(stats, outcome) / 8 + execution->timeline.bytes.length +
                     (uint64_t)outcome->answer.text_length * outcome->samples;
    uint64_t cost = execution->timeline.events.count + bytes / BYTES_PER_EVENT +
                    outcome->accesses * EVENTS_PER_ACCESS +
                    (uint64_t)outcome->deepest * outcome->samples * EVENTS_PER_FRAME;
    stats->cost = (uint32_t)SR_MIN(cost, UINT32_MAX);
}
