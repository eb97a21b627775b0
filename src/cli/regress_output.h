/* How `regress` shows its results. `baseline` is null if there is none. */
#ifndef SR_CLI_REGRESS_OUTPUT_H
#define SR_CLI_REGRESS_OUTPUT_H

#include "search/regress/baseline.h"

struct sr_repeat {
    struct sr_identity identity;
    enum sr_finding_status status;
    size_t cases;
};

/* How many cases have had each finding. All zeros is none. */
struct sr_repeats {
    SR_ARRAY(struct sr_repeat) list;
};

/* Prints nothing for a case that ran clean and still fits. One bug often shows in hundreds of
 * cases, so past the first few a finding is only counted, for sr_print_repeats. */
void sr_print_check(const struct sr_check *check, const struct sr_regression *regression,
                    const struct sr_setup *setup, struct sr_repeats *repeats);
void sr_print_repeats(const struct sr_repeats *repeats);
void sr_print_regression(const struct sr_regression *regression, const struct sr_baseline *baseline,
                         const struct sr_setup *setup);
/* A new object: the summary, the keys of a baseline, and the comparison. */
json_t *sr_regression_json(const struct sr_regression *regression,
                           const struct sr_baseline *baseline, const struct sr_setup *setup);

/* In percent. */
double sr_share_declined(const struct sr_check_counts *counts);

#endif
