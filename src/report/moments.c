#include "report/moments.h"

struct moment_builder {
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

static void find_action_starts(struct moment_builder *builder) {
    const struct sr_timeline *timeline = builder->source->timeline;
    const struct sr_case *test_case = builder->source->test_case;
    builder->has_steps = test_case != NULL && timeline->step_starts.count > 0;
    if (builder->has_steps) {
        for (size_t i = 0; i < SR_MIN(timeline->step_starts.count, test_case->steps.count); i++)
            *SR_PUSH(builder->starts) = timeline->step_starts.items[i];
        return;
    }
    *SR_PUSH(builder->starts) = 0;
    for (size_t i = 0; i < timeline->truth.strands.count; i++) {
        const struct sr_strand *strand = &timeline->truth.strands.items[i];
        for (size_t j = 0; j < strand->operations.count; j++)
            *SR_PUSH(builder->starts) = strand->operations.items[j].first;
    }
    qsort(builder->starts.items, builder->starts.count, sizeof(sr_instant), compare_instants);
}

static sr_instant end_of_action(const struct moment_builder *builder) {
    return builder->act + 1 < builder->starts.count ? builder->starts.items[builder->act + 1]
                                                    : sr_timeline_end(builder->source->timeline);
}

static void add_actions_until(struct moment_builder *builder, sr_instant instant, bool racing) {
    while (builder->now < instant && builder->act < builder->starts.count) {
        sr_instant end = end_of_action(builder);
        if (end <= builder->now) {
            builder->act++;
            continue;
        }
        sr_instant start =
            SR_MAX(builder->starts.items[builder->act], builder->source->timeline->start);
        *SR_PUSH(builder->moments->list) = (struct sr_moment){
            .kind = SR_MOMENT_ACTION,
            .sample = builder->sample,
            .period = {builder->now, SR_MIN(end, instant)},
            .whole = {SR_MIN(start, builder->now), end},
            .step =
                builder->has_steps ? &builder->source->test_case->steps.items[builder->act] : NULL,
            .racing = racing};
        builder->now = SR_MIN(end, instant);
    }
    builder->now = SR_MAX(builder->now, instant);
}

static void start_sample(struct moment_builder *builder, uint32_t sample, sr_instant instant) {
    add_actions_until(builder, instant, false);
    builder->sample = sample;
    *SR_PUSH(builder->moments->list) = (struct sr_moment){
        .kind = SR_MOMENT_SAMPLE, .sample = sample, .period = {builder->now, builder->now}};
}

static void add_part(struct moment_builder *builder, const struct sr_access *access,
                     sr_instant instant, uint32_t from_byte, uint32_t to_byte) {
    add_actions_until(builder, instant, true);
    *SR_PUSH(builder->moments->list) = (struct sr_moment){.kind = SR_MOMENT_ACCESS,
                                                          .sample = access->sample,
                                                          .period = {builder->now, builder->now},
                                                          .access = access,
                                                          .from_byte = from_byte,
                                                          .to_byte = to_byte};
}

void sr_moments_gather(struct sr_moments *moments, const struct sr_story_source *source) {
    const struct sr_outcome *outcome = source->outcome;
    struct moment_builder builder = {
        .moments = moments, .source = source, .now = source->timeline->start};
    find_action_starts(&builder);
    for (uint32_t i = 0; i < outcome->trace_count; i++) {
        const struct sr_access *access = &outcome->trace[i];
        if (access->sample != builder.sample)
            start_sample(&builder, access->sample, access->served.first);
        uint32_t torn_at = SR_MIN(access->torn_at, access->copied);
        if (torn_at > 0)
            add_part(&builder, access, access->served.first, 0, torn_at);
        add_part(&builder, access, access->served.last, torn_at, access->copied);
    }
    if (builder.sample != outcome->samples)
        start_sample(&builder, outcome->samples, outcome->circumstances.window.first);
    SR_RELEASE(builder.starts);
}
