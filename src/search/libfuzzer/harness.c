#include "search/libfuzzer/harness.h"

#include "base/random.h"
#include "engine/runner/input.h"
#include "search/mutate/mutator.h"

/* An engine mutates either the input that it has just run or one from its corpus. The surveys of
 * the second kind are kept, in a few times as many slots as a corpus has inputs. */
enum { KEPT_KEPT_STATS = 1 << 13 };

struct kept_stats {
    uint64_t hash;
    struct sr_run_stats stats;
};

struct sr_harness {
    struct sr_fuzz_settings settings;
    uint8_t *counters;
    struct sr_execution execution;
    uint64_t latest_hash; /* of the input that `execution` holds */
    bool latest_ran;
    bool blind;
    struct sr_run_stats latest_stats;
    struct sr_case mutant, donor;
    struct sr_text output;
    struct kept_stats kept[KEPT_KEPT_STATS];
};

struct sr_harness *sr_harness_new(const struct sr_fuzz_target *target,
                                  const struct sr_fuzz_settings *settings,
                                  uint8_t counters[SR_FEATURE_COUNTERS]) {
    struct sr_harness *harness = sr_alloc(sizeof *harness);
    harness->settings = *settings;
    harness->counters = counters;
    sr_execution_init(&harness->execution, target, settings);
    return harness;
}

void sr_harness_free(struct sr_harness *harness) {
    sr_execution_release(&harness->execution);
    sr_case_release(&harness->mutant);
    sr_case_release(&harness->donor);
    sr_text_release(&harness->output);
    free(harness);
}

static void run(struct sr_harness *harness, struct sr_slice input) {
    harness->latest_hash = sr_hash(0, input.bytes, input.length);
    harness->latest_ran = sr_execution_run(&harness->execution, input);
}

static void count_outcome(struct sr_fuzz_tally *tally, const struct sr_outcome *outcome) {
    tally->with_frame += outcome->deepest > 0;
    tally->deepest = SR_MAX(tally->deepest, outcome->deepest);
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        tally->verdicts[i] += outcome->verdicts[i];
}

static bool is_accepted(const struct sr_harness *harness, const struct sr_judgement *judgement) {
    struct sr_identity identity = sr_identity_of_judgement(judgement);
    return sr_accepted_find(harness->settings.accepted, &identity,
                            sr_layout_series(harness->execution.test_case.layout), NULL,
                            &harness->execution.test_case) != NULL;
}

const struct sr_execution *sr_harness_test(struct sr_harness *harness, struct sr_slice input) {
    harness->settings.tally->executions++;
    run(harness, input);
    if (!harness->latest_ran)
        return NULL;
    count_outcome(harness->settings.tally, harness->execution.outcome);
    if (!harness->settings.edges_only)
        sr_features_note(harness->counters, &harness->execution);
    const struct sr_judgement *first = &harness->execution.outcome->findings[0].judgement;
    if (harness->execution.outcome->finding_count == 0 || is_accepted(harness, first))
        return NULL;
    harness->settings.tally->breach = first->verdict;
    return &harness->execution;
}

static const struct sr_run_stats *stats_of(struct sr_harness *harness, struct sr_slice input) {
    /* An engine that mutates before it runs anything is minimising a crash, or runs inputs in
     * another process. Then it is not safe to run this one. */
    static const struct sr_run_stats unknown;
    harness->blind = harness->blind || harness->settings.tally->executions == 0;
    if (harness->blind)
        return &unknown;
    uint64_t hash = sr_hash(0, input.bytes, input.length);
    struct kept_stats *kept = &harness->kept[hash % KEPT_KEPT_STATS];
    if (hash == harness->latest_hash) {
        sr_run_stats_take(&harness->latest_stats, &harness->execution, harness->latest_ran);
        return &harness->latest_stats;
    }
    if (hash != kept->hash) {
        run(harness, input);
        sr_run_stats_take(&kept->stats, &harness->execution, harness->latest_ran);
        kept->hash = hash;
    }
    return &kept->stats;
}

static struct sr_mutation begin_mutation(struct sr_harness *harness, struct sr_slice input,
                                         uint64_t seed) {
    const struct sr_fuzz_settings *settings = &harness->settings;
    settings->tally->mutations++;
    sr_input_decode(&harness->mutant, input, harness->execution.target, settings->adapter,
                    settings->python);
    return (struct sr_mutation){harness->execution.target, settings->adapter, settings->python,
                                seed};
}

static struct sr_slice encode_mutant(struct sr_harness *harness, size_t limit) {
    sr_case_encode(&harness->output, &harness->mutant, harness->execution.target, limit);
    return (struct sr_slice){harness->output.bytes, SR_MIN(harness->output.length, limit)};
}

struct sr_slice sr_harness_mutate(struct sr_harness *harness, struct sr_slice input, size_t limit,
                                  uint64_t seed) {
    struct sr_mutation mutation = begin_mutation(harness, input, seed);
    sr_mutate(&harness->mutant, stats_of(harness, input), &mutation);
    return encode_mutant(harness, limit);
}

struct sr_slice sr_harness_cross_over(struct sr_harness *harness, struct sr_slice input,
                                      struct sr_slice donor, size_t limit, uint64_t seed) {
    struct sr_mutation mutation = begin_mutation(harness, input, seed);
    const struct sr_run_stats *stats = stats_of(harness, input);
    /* libFuzzer calls this hook as often as the other, which is far more than it deserves. */
    if (sr_mix(seed) % 8 != 0) {
        sr_mutate(&harness->mutant, stats, &mutation);
    } else {
        sr_case_decode(&harness->donor, donor, harness->execution.target);
        sr_cross_over(&harness->mutant, stats, &harness->donor, &mutation);
    }
    return encode_mutant(harness, limit);
}
