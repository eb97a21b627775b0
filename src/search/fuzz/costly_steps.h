/* Keeps a search from spending its time on crashes and spins that it has seen, each of which costs
 * as much as many runs, or on programs that take long to record. It learns which kinds of step, and
 * which builds, go with such losses. */
#ifndef SR_SEARCH_FUZZ_COSTLY_STEPS_H
#define SR_SEARCH_FUZZ_COSTLY_STEPS_H

#include "base/random.h"
#include "engine/case/case.h"

enum { SR_STEP_RECORDS = 1 << 12 };

struct sr_step_record {
    uint32_t runs, losses;
    uint64_t lost_work; /* in ordinary runs */
};

/* All zeros is empty. It holds no pointers. */
struct sr_costly_steps {
    bool any_loss;
    struct sr_step_record records[SR_STEP_RECORDS];
};

/* Whether to run the case, which is then counted as run. Even the worst has a chance. */
bool sr_costly_steps_admit(struct sr_costly_steps *steps, const struct sr_case *test_case,
                           struct sr_random *random);
void sr_costly_steps_note_loss(struct sr_costly_steps *steps, const struct sr_case *test_case,
                               uint64_t work);

#endif
