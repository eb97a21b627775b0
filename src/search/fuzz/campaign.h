/* Runs fuzzers side by side, turns what ends one into findings, and starts it again.
 *
 * With no target named, each fuzzer searches them all with one corpus, so no bug waits for its
 * target's turn. With one job and a limit on executions, a seed gives the same inputs on every run.
 */
#ifndef SR_SEARCH_FUZZ_CAMPAIGN_H
#define SR_SEARCH_FUZZ_CAMPAIGN_H

#include "search/findings/findings.h"
#include "search/instants/instants.h"
#include "search/mutate/execution.h"

/* All zeros is empty. */
struct sr_campaign_result {
    struct sr_findings findings;
    struct sr_target_counts targets[SR_TARGET_COUNT];
    uint32_t kinds, kinds_covered;      /* of instant, in a subject: all, and those with a sample */
    uint64_t programs, failed_programs; /* that real CPython ran, and that it should have */
    struct sr_error program_trouble;    /* with one of those */
    bool lost_inputs;                   /* the kept corpus could not be written, for this cause: */
    struct sr_error corpus_trouble;
};

struct sr_campaign {
    const struct sr_setup *setup;
    /* Only the schedules of this one are fuzzed, at these instants. Or null, to make programs. */
    const struct sr_subject *subject;
    struct sr_instant_choice instants;
    const char *bugs, *python; /* as the user named them, or null */
    const char *programs; /* the folder of the libFuzzer programs, or null for the mutation loop */
    const char *seeds;    /* only read: a folder with a folder for each target; or null */
    const char *corpus;   /* the same, but added to; null for a temporary one */
    const struct sr_fuzz_target *target; /* or null for all; with a subject, SR_TARGET_RACE */
    uint64_t seed;
    uint64_t seconds, executions; /* 0 is no limit */
    unsigned jobs;                /* from 1 to SR_MAX_JOBS */
    bool keep_going;              /* after a finding */
    /* Called every few seconds. */
    void (*on_progress)(double seconds, uint64_t executions, size_t findings);
};

/* Set the `locate` of the result's findings first. Stops early on Ctrl-C. *result holds what was
 * found even after a failure. */
bool sr_campaign_run(const struct sr_campaign *campaign, struct sr_campaign_result *result,
                     struct sr_error *error);

/* For the user, and for its folder in a corpus. */
const char *sr_campaign_target_name(const struct sr_campaign *campaign, enum sr_target_id target);

/* The sums, and the largest depth and memory. */
struct sr_target_counts sr_campaign_total(const struct sr_campaign_result *result);

#endif
