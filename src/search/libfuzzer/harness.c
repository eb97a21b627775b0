#include "search/libfuzzer/harness.h"

#include "base/random.h"
#include "search/mutate/mutator.h"

/* An engine mutates either the input that it has just run or one from its corpus. The stats of
 * the second kind are kept, in a few times as many slots as a corpus has inputs. */
enum { KEPT_STATS = 1 << 14, COSTLY_ACCESSES = 300 };

struct kept_stats {
    uint64_t hash;
    struct sr_run_stats stats;
};

struct sr_harness {
    uint8_t *counters;
    struct sr_execution execution;
    uint64_t latest_hash; /* of the input that `execution` holds */
    bool blind;
    struct sr_run_stats latest_stats;
    struct sr_case mutant, donor;
    struct sr_text output;
    struct kept_stats kept[KEPT_STATS];
};

struct sr_harness *sr_harness_new(const struct sr_fuzz_settings *settings,
                                  uint8_t counters[SR_FEATURE_COUNTERS]) {
    struct sr_harness *harness = sr_alloc(sizeof *harness);
    harness->counters = counters;
    sr_execution_init(&harness->execution, settings, sr_outcome_new());
    return harness;
}

void sr_harness_free(struct sr_harness *harness) {
    sr_execution_release(&harness->execution);
    sr_outcome_free(harness->execution.outcome);
    sr_case_release(&harness->mutant);
    sr_case_release(&harness->donor);
    sr_text_release(&harness->output);
    free(harness);
}

static const struct sr_run_stats *keep_stats(struct sr_harness *harness) {
    struct kept_stats *kept = &harness->kept[harness->latest_hash % KEPT_STATS];
    sr_run_stats_take(&kept->stats, &harness->execution);
    kept->hash = harness->latest_hash;
    return &kept->stats;
}

const struct sr_finding *sr_harness_test(struct sr_harness *harness, struct sr_slice input) {
    struct sr_execution *execution = &harness->execution;
    harness->latest_hash = sr_hash(0, input.bytes, input.length);
    const struct sr_finding *finding = sr_execution_test(execution, input);
    if (execution->ran && !execution->settings.edges_only)
        sr_features_note(harness->counters, execution);
    /* The engine may keep it, and it would be costly to run again. */
    if (execution->ran && execution->outcome->accesses > COSTLY_ACCESSES)
        keep_stats(harness);
    return finding;
}

const struct sr_subject *sr_harness_subject(const struct sr_harness *harness) {
    return &harness->execution.subject;
}

static const struct sr_run_stats *stats_of(struct sr_harness *harness, struct sr_slice input) {
    /* An engine that mutates before it runs anything is minimising a crash, or runs inputs in
     * another process. Then it is not safe to run this one. */
    static const struct sr_run_stats unknown;
    harness->blind = harness->blind || harness->execution.settings.tally->executions == 0;
    if (harness->blind)
        return &unknown;
    uint64_t hash = sr_hash(0, input.bytes, input.length);
    struct kept_stats *kept = &harness->kept[hash % KEPT_STATS];
    if (hash == kept->hash)
        return &kept->stats;
    if (hash == harness->latest_hash) {
        sr_run_stats_take(&harness->latest_stats, &harness->execution);
        return &harness->latest_stats;
    }
    harness->latest_hash = hash;
    sr_execution_run(&harness->execution, input);
    return keep_stats(harness);
}

static struct sr_mutation begin_mutation(struct sr_harness *harness, struct sr_slice input,
                                         uint64_t seed) {
    const struct sr_fuzz_settings *settings = &harness->execution.settings;
    settings->tally->mutations++;
    sr_subject_decode(&harness->execution.subject, input, settings->target, &harness->mutant);
    const struct sr_fuzz_target *target =
        settings->target != NULL ? settings->target : sr_pick_target(input, seed);
    return (struct sr_mutation){target, settings->setup, settings->fixed, seed};
}

static struct sr_slice encode_mutant(struct sr_harness *harness, const struct sr_mutation *mutation,
                                     size_t limit) {
    sr_case_encode(&harness->output, &harness->mutant, mutation->target, limit);
    harness->execution.settings.tally->mutating = false;
    return (struct sr_slice){harness->output.bytes, SR_MIN(harness->output.length, limit)};
}

struct sr_slice sr_harness_mutate(struct sr_harness *harness, struct sr_slice input, size_t limit,
                                  uint64_t seed) {
    struct sr_mutation mutation = begin_mutation(harness, input, seed);
    const struct sr_run_stats *stats = stats_of(harness, input);
    harness->execution.settings.tally->mutating = true;
    sr_mutate(&harness->mutant, stats, &mutation);
    return encode_mutant(harness, &mutation, limit);
}

struct sr_slice sr_harness_cross_over(struct sr_harness *harness, struct sr_slice input,
                                      struct sr_slice donor, size_t limit, uint64_t seed) {
    struct sr_mutation mutation = begin_mutation(harness, input, seed);
    const struct sr_run_stats *stats = stats_of(harness, input);
    harness->execution.settings.tally->mutating = true;
    /* libFuzzer calls this hook as often as the other, which is far more than it deserves. */
    if (sr_mix(seed) % 8 != 0 || mutation.fixed != NULL) {
        sr_mutate(&harness->mutant, stats, &mutation);
    } else {
        sr_case_decode(&harness->donor, donor, mutation.target);
        sr_cross_over(&harness->mutant, stats, &harness->donor, &mutation);
    }
    return encode_mutant(harness, &mutation, limit);
}
