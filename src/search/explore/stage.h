/* The parts of an exploration. Each has the schedules of one form. */
#ifndef SR_SEARCH_EXPLORE_STAGE_H
#define SR_SEARCH_EXPLORE_STAGE_H

#include <stdint.h>

enum { SR_MAX_ADVANCES = 8 };

enum sr_stage_form {
    SR_STAGE_ADVANCES, /* exactly `advances` of them */
    SR_STAGE_FAULTS,   /* none, and one failed or cut read */
    SR_STAGE_KILLS,    /* none, and the process ends before one read */
    SR_STAGE_EARLIER,  /* none, with the caches warmed at an earlier instant */
    /* One short advance with no tear, in one visit to each kind of instant. SR_STAGE_ADVANCES has
     * these too, but in a long timeline it is slow to get from one visit to the next. */
    SR_STAGE_FIRST_LOOK,
};

struct sr_explore_stage {
    enum sr_stage_form form;
    uint32_t advances;
};

/* The cues in its racing sample. */
static inline uint32_t sr_stage_depth(struct sr_explore_stage stage) {
    return stage.form == SR_STAGE_FAULTS || stage.form == SR_STAGE_KILLS ? 1 : stage.advances;
}

#endif
