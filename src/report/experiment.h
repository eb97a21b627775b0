/* Runs a finding's case again with one thing changed. Private to src/report. */
#ifndef SR_REPORT_EXPERIMENT_H
#define SR_REPORT_EXPERIMENT_H

#include "report/target_view.h"

/* What a change does to the finding, from the least. */
enum sr_effect {
    SR_UNTRIED, /* the experiments' work is used up, or the run did not get that far */
    SR_STAYS,
    SR_ALTERS,   /* the sample has another finding in its place */
    SR_DECLINES, /* it goes, but the unwinder says less than it did */
    SR_GOES,
};

/* Set the first two, and zero the rest. It is large. */
struct sr_experiments {
    struct sr_target_view *view;
    const struct sr_judgement *judgement; /* of the last sample */
    const struct sr_outcome *outcome;     /* of the latest that was tried */
    struct sr_patch patch;
};

/* The last sample alone, with cold caches, while the target stands at that instant. */
enum sr_effect sr_try_still(struct sr_experiments *experiments, sr_instant instant);

/* Fills the patch with what the target holds there at that instant, as far as it is mapped. It
 * applies from the given access to the end of its sample. Leaves the view anywhere. */
void sr_patch_from_target(struct sr_experiments *experiments, struct sr_range range,
                          sr_instant instant, const struct sr_access *from);
enum sr_effect sr_try_patch(struct sr_experiments *experiments);

/* The field at this address as the view has it, or else all of a string's or a table's contents.
 * Empty if it is neither. */
struct sr_range sr_range_of_value(struct sr_target_view *view, uint64_t address);

#endif
