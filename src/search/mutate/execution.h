/* Runs fuzzer inputs on a subject, and counts what they give. libFuzzer and the mutation loop both
 * work through it. */
#ifndef SR_SEARCH_MUTATE_EXECUTION_H
#define SR_SEARCH_MUTATE_EXECUTION_H

#include "run/subject/subject.h"
#include "search/mutate/fixed_timeline.h"

/* Enough for a stack past the core's depth limit, and a small part of a second. */
enum { SR_FUZZ_EVENTS = 400000 };
/* In the model. Real CPython then takes about as long to run the program as to start it. */
enum { SR_REAL_FUZZ_STORES = 4000 };

struct sr_target_counts {
    uint64_t executions;
    uint64_t with_frame; /* executions in which the unwinder reported a whole Python frame */
    uint32_t deepest;
    double cpu_seconds; /* in a tally: the time of the runs alone, by the clock */
    uint64_t peak_bytes;
};

enum { SR_COUNTED_ENTRIES = 512, SR_HELD_INPUTS = 16, SR_HELD_INPUT_LIMIT = 1024 };

/* For one entry of the accepted findings that a fuzzer was given. */
struct sr_entry_tally {
    uint64_t hits;
    uint64_t expiry; /* from this execution on it covers nothing; 0 for never */
};

/* The shortest input so far with a wrong answer that is not known. */
struct sr_held_input {
    struct sr_identity identity;
    enum sr_finding_class needs;
    uint64_t hits;
    uint32_t length;
    char bytes[SR_HELD_INPUT_LIMIT];
};

/* In memory that a fuzzer shares with whoever started it, so the counts survive a crash. */
struct sr_fuzz_tally {
    /* The fuzzer ends in place of the execution after this one. Lower it to stop the fuzzer between
     * two inputs, where no finding can be lost. */
    _Atomic uint64_t limit;
    _Atomic uint64_t executions;
    /* For an engine that is slow to start again. Until it has made so many mutations, it holds the
     * inputs with wrong answers, and goes on. Then it ends, if it holds any. */
    uint64_t holding_mutations;
    /* Read the rest only after the fuzzer has ended. */
    uint64_t mutations;
    uint32_t held_count;
    struct sr_held_input held[SR_HELD_INPUTS];
    struct sr_entry_tally entries[SR_COUNTED_ENTRIES];
    struct sr_target_counts targets[SR_TARGET_COUNT];
    uint64_t verdicts[SR_VERDICT_COUNT];
    uint64_t programs, failed_programs; /* that real CPython ran, and that it should have */
    struct sr_error trouble;            /* with the latest of those */
    bool mutating;                      /* so a crash now is ours */
    enum sr_verdict breach;             /* the wrong answer that ended it, or SR_EXACT */
};

/* Everything is borrowed. */
struct sr_fuzz_settings {
    const struct sr_setup *setup;          /* wrong answers that it accepts are only counted */
    const struct sr_fuzz_target *target;   /* null for all: each input then names its own */
    const struct sr_fixed_timeline *fixed; /* or null, to make programs too */
    struct sr_fuzz_tally *tally;
    bool crashes_only; /* every wrong answer is only counted, but for a wanted error */
    bool edges_only;   /* give no state features, so that a merge keeps few inputs */
};

struct sr_execution {
    struct sr_fuzz_settings settings;
    struct sr_subject subject;
    const struct sr_fuzz_target *target; /* of the latest input */
    struct sr_runner *runner;
    struct sr_outcome *outcome;  /* with its trace */
    struct sr_segments segments; /* room for those of a program */
    bool old_build_hangs;        /* it has shared a hang */
    bool hurried;                /* the latest input had a small budget of reads */
    bool ran;                    /* the latest input was within the limits */
};

/* `outcome` is borrowed. */
void sr_execution_init(struct sr_execution *execution, const struct sr_fuzz_settings *settings,
                       struct sr_outcome *outcome);
void sr_execution_release(struct sr_execution *execution);

/* Runs the steps that its target admits, uncounted. An input past SR_FUZZ_STEPS or SR_FUZZ_EVENTS
 * is refused, not cut short, so that it means the same here as in a replay. */
void sr_execution_run(struct sr_execution *execution, struct sr_slice input);
/* The same, counted. Returns its first finding that is neither accepted nor the old build's, or
 * null. */
const struct sr_finding *sr_execution_test(struct sr_execution *execution, struct sr_slice input);

#endif
