/* What the sampling of threads and of tasks share. A sample is a few attempts. Each reads what is
 * still wanted, reads its claims again, and keeps the stacks that held. */
#ifndef SR_UNWINDERS_CORE_SAMPLER_H
#define SR_UNWINDERS_CORE_SAMPLER_H

#include "unwinders/core/output.h"
#include "unwinders/core/runtime.h"
#include "unwinders/core/walk.h"

enum {
    /* Two would do for one move of the target. The rest are for a thread in a hot loop. */
    SR_MOST_ATTEMPTS = 12,
    /* How often a sample may fill the journal and go on. Twice what SR_MAX_SAMPLE_FRAMES take. */
    SR_MOST_BATCHES = 64,
};

struct sr_core_sampler {
    struct sr_walker walker;
    struct sr_runtime runtime;
    struct sr_output output;
};

/* Reads the interpreters, and returns the account for the lists, which is current. */
static inline sr_account sr_attempt_begin(struct sr_core_sampler *sampler) {
    struct sr_walker *walker = &sampler->walker;
    sr_journal_restart(&walker->reader.journal);
    walker->links.count = 0;
    sr_account lists = sr_journal_open(&walker->reader.journal);
    sr_runtime_read(&sampler->runtime, &walker->reader, &walker->codes);
    return lists;
}

/* The second reading. */
static inline void sr_attempt_verify(struct sr_core_sampler *sampler) {
    struct sr_walker *walker = &sampler->walker;
    sr_journal_verify(&walker->reader.journal, &walker->reader.ahead);
    sr_runtime_end_attempt(&sampler->runtime, &walker->reader.journal);
    sr_code_cache_end_attempt(&walker->codes, &walker->reader.journal);
}

#endif
