/* Picks the read and the store that best explain a finding. The unwinder is a black box, so this
 * is an inference from what it read, and is surest on a shrunk case. Private to src/report. */
#ifndef SR_REPORT_BLAME_H
#define SR_REPORT_BLAME_H

#include "report/target_view.h"

enum sr_blame_kind {
    SR_BLAME_NONE,     /* the unwinder read nothing */
    SR_BLAME_OUTDATED, /* the store changed what the read had seen, within the sample */
    SR_BLAME_CACHED,   /* the same, but the read was in an earlier sample */
    SR_BLAME_EARLY,    /* the read came in mid-operation, and the store only after the sample */
    SR_BLAME_POKED,    /* the store corrupted what the read then saw */
    SR_BLAME_FAULT,    /* the read failed or was short; no store */
    SR_BLAME_MISREAD,  /* nothing changed under the unwinder; the read is only the likeliest */
};

struct sr_blame {
    enum sr_blame_kind kind;
    const struct sr_moment *read; /* null for SR_BLAME_NONE */
    uint32_t event;               /* or SR_NO_INDEX */
    uint64_t address;             /* a byte that both touch */
};

/* `judgement` is of the last sample. Leaves the view anywhere. */
struct sr_blame sr_blame_find(struct sr_target_view *view, const struct sr_moments *moments,
                              const struct sr_judgement *judgement);

#endif
