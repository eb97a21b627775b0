#include "report/moments.h"

struct gathering {
    struct sr_moments *moments;
    const struct sr_story_source *source;
    SR_ARRAY(sr_instant) starts; /* of the acts, rising */
    bool has_steps;              /* then starts[i] is that of step i */
    size_t act;
    sr_instant now;
    uint32_t sample;
};

static int compare_instants(const void *a, const void *b) {
    sr_instant left = *(const sr_instant *)a;
    sr_instant right = *(const sr_instant *)b;
    return (left > right) - (left < right);
}

static void find_act_starts(struct gathering *gathering) {
    const struct sr_timeline *timeline = gathering->source->timeline;
    const struct sr_case *test_case = gathering->source->test_case;
    gathering->has_steps = test_case != NULL && timeline->step_starts.count > 0;
    if (gathering->has_steps) {
        for (size_t i = 0; i < SR_MIN(timeline->step_starts.count, test_case->steps.count); i++)
            *SR_PUSH(gathering->starts) = timeline->step_starts.items[i];
        return;
    }
    *SR_PUSH(gathering->starts) = 0;
    for (size_t i = 0; i < timeline->truth.strands.count; i++) {
        const struct sr_strand *strand = &timeline->truth.strands.items[i];
        for (size_t j = 0; j < strand->operations.count; j++)
            *SR_PUSH(gathering->starts) = strand->operations.items[j].first;
    }
    qsort(gathering->starts.items, gathering->starts.count, sizeof(sr_instant), compare_instants);
}

static sr_instant end_of_act(const struct gathering *gathering) {
    return gathering->act + 1 < gathering->starts.count
               ? gathering->starts.items[gathering->act + 1]
               : sr_timeline_end(gathering->source->timeline);
}

static void add_acts_until(struct gathering *gathering, sr_instant instant, bool racing) {
    while (gathering->now < instant && gathering->act < gathering->starts.count) {
        sr_instant end = end_of_act(gathering);
        if (end <= gathering->now) {
            gathering->act++;
            continue;
        }
        sr_instant start =
            SR_MAX(gathering->starts.items[gathering->act], gathering->source->timeline->start);
        *SR_PUSH(gathering->moments->list) = (struct sr_moment){
            .kind = SR_MOMENT_ACT,
            .sample = gathering->sample,
            .period = {gathering->now, SR_MIN(end, instant)},
            .whole = {SR_MIN(start, gathering->now), end},
            .step = gathering->has_steps
                        ? &gathering->source->test_case->steps.items[gathering->act]
                        : NULL,
            .racing = racing};
        gathering->now = SR_MIN(end, instant);
    }
    gathering->now = SR_MAX(gathering->now, instant);
}

static void start_sample(struct gathering *gathering, uint32_t sample, sr_instant instant) {
    add_acts_until(gathering, instant, false);
    gathering->sample = sample;
    *SR_PUSH(gathering->moments->list) = (struct sr_moment){
        .kind = SR_MOMENT_SAMPLE, .sample = sample, .period = {gathering->now, gathering->now}};
}

static void add_part(struct gathering *gathering, const struct sr_access *access,
                     sr_instant instant, uint32_t from_byte, uint32_t to_byte) {
    add_acts_until(gathering, instant, true);
    *SR_PUSH(gathering->moments->list) =
        (struct sr_moment){.kind = SR_MOMENT_ACCESS,
                           .sample = access->sample,
                           .period = {gathering->now, gathering->now},
                           .access = access,
                           .from_byte = from_byte,
                           .to_byte = to_byte};
}

void sr_moments_gather(struct sr_moments *moments, const struct sr_story_source *source) {
    const struct sr_outcome *outcome = source->outcome;
    struct gathering gathering = {
        .moments = moments, .source = source, .now = source->timeline->start};
    find_act_starts(&gathering);
    for (uint32_t i = 0; i < outcome->trace_count; i++) {
        const struct sr_access *access = &outcome->trace[i];
        if (access->sample != gathering.sample)
            start_sample(&gathering, access->sample, access->served.first);
        uint32_t torn_at = SR_MIN(access->torn_at, access->copied);
        if (torn_at > 0)
            add_part(&gathering, access, access->served.first, 0, torn_at);
        add_part(&gathering, access, access->served.last, torn_at, access->copied);
    }
    if (gathering.sample != outcome->samples)
        start_sample(&gathering, outcome->samples, outcome->circumstances.window.first);
    SR_RELEASE(gathering.starts);
}
