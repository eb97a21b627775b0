/* One run of a libFuzzer program, in a child process, for a counted number of executions.
 * All that passes between the two is in memory, so a full disk cannot lose a finding. */
#ifndef SR_SEARCH_FUZZ_FUZZER_H
#define SR_SEARCH_FUZZ_FUZZER_H

#include "base/process.h"
#include "search/mutate/control.h"

/* Everything is borrowed, and only until the start returns. */
struct sr_fuzzer_order {
    const char *program;
    const char *corpus; /* the folder that it reads and adds to */
    const char *seeds;  /* a folder that it only reads, or null */
    const char *unwinder;
    uint64_t bugs;            /* as in sr_bugs_on */
    const char *python;       /* a build or a layout file, or null */
    struct sr_slice accepted; /* the findings that it only counts, as in accepted.h */
    bool strict;
    bool shares_corpus; /* with another fuzzer that runs now */
    uint64_t seed, executions;
};

enum sr_fuzzer_end {
    SR_FUZZER_FINISHED, /* or was interrupted */
    SR_FUZZER_DIED,     /* of a finding, or of a fault of its own */
    SR_FUZZER_STARVED,  /* of time or memory, which may be the machine's fault */
};

/* All zeros is idle. */
struct sr_fuzzer {
    struct sr_fuzz_tally *tally; /* null while it is idle */
    int input;                   /* a file in memory, for the input that ends it */
    struct sr_child child;
};

struct sr_fuzzer_result {
    enum sr_fuzzer_end end;
    struct sr_fuzz_tally tally;
    struct sr_process process;
    bool left_input;
    struct sr_text input; /* the one that ended it */
};

bool sr_fuzzer_start(struct sr_fuzzer *fuzzer, const struct sr_fuzzer_order *order,
                     struct sr_error *error);
/* Asks it to end after the input that it is running. */
void sr_fuzzer_stop(struct sr_fuzzer *fuzzer);
/* Waits for it, and leaves it idle. False if it never ran an input. */
bool sr_fuzzer_finish(struct sr_fuzzer *fuzzer, struct sr_fuzzer_result *result,
                      struct sr_error *error);
void sr_fuzzer_result_release(struct sr_fuzzer_result *result);

#endif
