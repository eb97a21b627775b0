/* What the old build is known to do, in memory that its children share. Private to sr_serve. */
#ifndef SR_SEARCH_AGAINST_OLD_FINDINGS_H
#define SR_SEARCH_AGAINST_OLD_FINDINGS_H

#include "run/subject/hit.h"

struct sr_old_findings;

/* It lasts as long as the process. */
struct sr_old_findings *sr_old_findings_new(void);

enum sr_old_event {
    SR_OLD_CRASHED,     /* on any case */
    SR_OLD_SHARED_HIT,  /* of the new build's */
    SR_OLD_SHARED_LAST, /* only once the new build had shrunk it */
};

void sr_old_findings_note(struct sr_old_findings *findings, const struct sr_hit *hit,
                          enum sr_old_event event);

/* Whether any such hit is shared, whatever its case. */
bool sr_old_findings_cover(struct sr_old_findings *findings, const struct sr_hit *hit);

/* Appends the reply to `unchanged`. */
void sr_old_findings_list(struct sr_old_findings *findings, struct sr_text *text);

#endif
