/* A timeline made of some periods and some pages of another.
 *
 * Within those periods it has the same events and the same truth, and the kept pages have the same
 * bytes. Between two periods is a gap, which only brings the pages up to date. */
#ifndef SR_SEARCH_SHRINK_EXCERPT_H
#define SR_SEARCH_SHRINK_EXCERPT_H

#include "engine/timeline/timeline.h"

struct sr_excerpt_period {
    struct sr_period period; /* of the whole timeline */
    sr_instant start;        /* set to where it starts in the excerpt */
};

struct sr_excerpt {
    const struct sr_timeline *whole;
    SR_ARRAY(struct sr_excerpt_period) periods; /* at least one; in order, and apart */
    /* Their addresses, in order. They include every page that a store in the periods touches. */
    SR_ARRAY(uint64_t) pages;
};

/* Replaces *timeline. */
void sr_excerpt_make(struct sr_excerpt *excerpt, struct sr_timeline *timeline);
/* After that, the instant that stands for one of the whole timeline. What lies between two periods
 * is inside their gap, and what lies after the last is SR_FOREVER. */
sr_instant sr_excerpt_instant(const struct sr_excerpt *excerpt, sr_instant instant);

/* For sr_excerpt_make: copies the objects, the symbols and the truth, and renumbers the events'
 * strands to match. */
void sr_excerpt_copy_truth(const struct sr_excerpt *excerpt, struct sr_timeline *timeline);

#endif
