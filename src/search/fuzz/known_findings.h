/* What a fuzzer is told of the findings so far, so that it counts them and goes on. Otherwise a
 * common one would end it again and again, and hide the rarer ones. */
#ifndef SR_SEARCH_FUZZ_KNOWN_FINDINGS_H
#define SR_SEARCH_FUZZ_KNOWN_FINDINGS_H

#include "search/findings/findings.h"
#include "search/mutate/execution.h"

struct sr_known_entry {
    size_t variant; /* whose hits it counts, or SIZE_MAX */
    bool expires;   /* at that variant's next sample */
};

/* All zeros is empty. */
struct sr_known_findings {
    struct sr_text text; /* an accepted file */
    SR_ARRAY(struct sr_known_entry) entries;
};

/* Replaces *known. `subject` is the one whose schedules are fuzzed, or null. */
void sr_known_findings_list(struct sr_known_findings *known, const struct sr_findings *findings,
                            const struct sr_subject *subject);
/* Before a slice: sets the expiries in its tally. */
void sr_known_findings_plan(const struct sr_known_findings *known,
                            const struct sr_findings *findings, struct sr_fuzz_tally *tally);
/* After it: adds its hits to the findings. */
void sr_known_findings_count(const struct sr_known_findings *known, struct sr_findings *findings,
                             const struct sr_fuzz_tally *tally);
void sr_known_findings_release(struct sr_known_findings *known);

#endif
