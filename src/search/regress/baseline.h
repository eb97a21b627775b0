/* The results of an earlier `regress`, as JSON, and the comparison with them. */
#ifndef SR_SEARCH_REGRESS_BASELINE_H
#define SR_SEARCH_REGRESS_BASELINE_H

#include "base/json/json.h"
#include "search/regress/regress.h"

enum { SR_BASELINE_FILE_LIMIT = 64 << 20 };

/* All zeros is empty. */
struct sr_baseline {
    json_t *uncompared;                   /* an object: its cases by name, less those compared */
    struct sr_check_counts before, after; /* summed over the cases compared */
    size_t compared;
};

/* A new object with `format`, `version` and `cases`. It holds no times. */
json_t *sr_baseline_describe(const struct sr_regression *regression);

/* Both fill an empty *baseline, which must be released even after a failure. Other keys are
 * ignored, so the output of `regress --json` will do. */
bool sr_baseline_parse(struct sr_slice text, const char *source, struct sr_baseline *baseline,
                       struct sr_error *error);
bool sr_baseline_load(const char *path, struct sr_baseline *baseline, struct sr_error *error);

/* Marks the check's findings that the baseline has, in no worse a class, as unchanged. If the check
 * ran to its end, adds the fixed ones, and counts it as compared. */
void sr_baseline_compare(struct sr_baseline *baseline, struct sr_check *check);

void sr_baseline_release(struct sr_baseline *baseline);

#endif
