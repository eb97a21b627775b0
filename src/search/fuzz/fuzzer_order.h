/* One slice of fuzzing: what is asked of an engine, and what comes back. */
#ifndef SR_SEARCH_FUZZ_FUZZER_ORDER_H
#define SR_SEARCH_FUZZ_FUZZER_ORDER_H

#include "base/process.h"
#include "search/mutate/execution.h"

/* Everything is borrowed, until the slice has ended. */
struct sr_fuzzer_order {
    /* The setup's accepted findings are not used: `accepted` stands in for them. */
    struct sr_fuzz_settings settings;
    struct sr_slice accepted;     /* the findings that it only counts, as in accepted.h */
    const char *program;          /* a libFuzzer program, or null for the mutation loop */
    const char *corpus;           /* the folder that it reads and adds to */
    const struct sr_words *seeds; /* folders that it only reads */
    bool shares_corpus;           /* with another fuzzer that runs now */
    uint64_t seed, executions;
    /* What a program must be told, since it shares no memory. */
    const char *bugs, *python; /* as for --bug and --python, or null */
    int timeline_file;         /* of settings.fixed */
};

enum sr_fuzzer_end {
    SR_FUZZER_FINISHED, /* or was interrupted */
    SR_FUZZER_DIED,     /* of a finding, or of a fault of its own */
    SR_FUZZER_STARVED,  /* of time or memory, which may be the machine's fault */
};

/* The most that libFuzzer and AFL++ make. */
enum { SR_SAVED_INPUT_LIMIT = 1 << 20 };

/* It holds no pointers, so a child can fill it. */
struct sr_fuzzer_result {
    enum sr_fuzzer_end end;
    double cpu_seconds;
    uint64_t peak_bytes;
    uint32_t input_length;
    char input[SR_SAVED_INPUT_LIMIT]; /* the one that ended it */
};

#endif
