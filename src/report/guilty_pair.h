/* The read and the store that a finding is blamed on. Private to src/report. */
#ifndef SR_REPORT_GUILTY_PAIR_H
#define SR_REPORT_GUILTY_PAIR_H

#include "report/experiment.h"

enum sr_blame_kind {
    SR_BLAME_NONE,     /* the unwinder read nothing */
    SR_BLAME_OUTDATED, /* the store changed what the read had seen, within the sample */
    SR_BLAME_SEEN,     /* the read saw the store, which fell inside the sample or its operation */
    SR_BLAME_CACHED,   /* the store changed what a read of an earlier sample had seen */
    SR_BLAME_EARLY,    /* the read came in mid-operation, and the store only after the sample */
    SR_BLAME_POKED,    /* the store corrupted what the read then saw */
    SR_BLAME_FAULT,    /* the read failed or was short; the event, if any, unmapped its page */
    SR_BLAME_MISREAD,  /* no store; unless it is proven, the read is only the likeliest */
};

struct sr_blame {
    enum sr_blame_kind kind;
    const struct sr_moment *read; /* null for SR_BLAME_NONE */
    uint32_t event;               /* or SR_NO_INDEX */
    uint64_t address;             /* a byte that both touch */
    bool proven; /* the finding goes without the event, or a misread value changes the answer */
    bool whole_object;         /* the proof is of the object, and of no one field */
    enum sr_effect when_still; /* with SR_BLAME_MISREAD: on a still target, with cold caches */
};

#endif
