/* How a fuzzer program is set up and watched from outside. docs/fuzzing.md lists the variables. */
#ifndef SR_SEARCH_MUTATE_CONTROL_H
#define SR_SEARCH_MUTATE_CONTROL_H

#include <stackrace/adapter.h>
#include <stdatomic.h>

#define SR_ENV_BUG "STACKRACE_BUG"
#define SR_ENV_PYTHON "STACKRACE_PYTHON"
#define SR_ENV_UNWINDER "STACKRACE_UNWINDER"
#define SR_ENV_STRICT "STACKRACE_STRICT"
#define SR_ENV_ACCEPT "STACKRACE_ACCEPT"
#define SR_ENV_EDGES_ONLY "STACKRACE_EDGES_ONLY"
#define SR_ENV_TALLY "STACKRACE_TALLY_FD"

/* In memory that a fuzzer shares with whoever started it, so the counts survive a crash. */
struct sr_fuzz_tally {
    /* The fuzzer exits with code 0 in place of the execution after this one. Lower it to stop the
     * fuzzer between two inputs, where no finding can be lost. */
    _Atomic uint64_t limit;
    _Atomic uint64_t executions;
    /* Read the rest only after the fuzzer has ended. */
    uint64_t mutations;
    uint64_t with_frame; /* executions in which the unwinder reported a whole Python frame */
    uint64_t verdicts[SR_VERDICT_COUNT];
    uint32_t deepest;
    enum sr_verdict breach; /* the wrong answer that ended it, or SR_EXACT */
};

#endif
