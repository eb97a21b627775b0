/* The stores that may explain a finding, the likeliest first. The unwinder is a black box, so this
 * is an inference from what it read. Private to src/report. */
#ifndef SR_REPORT_SUSPECTS_H
#define SR_REPORT_SUSPECTS_H

#include "report/guilty_pair.h"

struct sr_suspect {
    struct sr_blame blame;
    unsigned score;
    bool is_named; /* the read saw freed code, whose name is in the wrong frame */
    /* The first read of the last sample that saw the store, if that fell inside its operations. */
    const struct sr_moment *witness;
    struct sr_range value, object; /* where the store's address lay when the read saw it */
};

struct sr_suspects {
    SR_ARRAY(struct sr_suspect) list; /* one for each value */
    sr_instant operation_end; /* of whatever the target was doing when the last sample ended */
};

/* Fills *suspects, which is all zeros. `judgement` is of the last sample. Leaves the view anywhere.
 */
void sr_suspects_find(struct sr_suspects *suspects, struct sr_target_view *view,
                      const struct sr_moments *moments, const struct sr_judgement *judgement);

#endif
