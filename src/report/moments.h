/* A run as one list in the order of time: the starts of samples, the unwinder's accesses, and
 * between them what the target did. Private to src/report. */
#ifndef SR_REPORT_MOMENTS_H
#define SR_REPORT_MOMENTS_H

#include "report/story_parts.h"

enum sr_moment_kind { SR_MOMENT_SAMPLE, SR_MOMENT_ACCESS, SR_MOMENT_ACTION };

struct sr_moment {
    enum sr_moment_kind kind;
    uint32_t sample; /* the latest to have started, or 0 */
    /* An action takes the target from `first` to `last`. The others stand at one instant. */
    struct sr_period period;

    /* An access. One that is torn makes two moments, each with its own bytes. */
    const struct sr_access *access;
    uint32_t from_byte, to_byte;

    /* An action: one step of the case or one operation of a recording, or a part of it. */
    struct sr_period whole;
    const struct sr_step *step; /* null in a recording */
    bool racing;                /* it falls between two accesses of one sample */
};

struct sr_moments {
    SR_ARRAY(struct sr_moment) list;
};

/* The list ends with the last traced access. */
void sr_moments_gather(struct sr_moments *moments, const struct sr_story_source *source);

#endif
