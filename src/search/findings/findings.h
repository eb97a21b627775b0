/* What a search has found: counts, and one saved case for each identity and cause. */
#ifndef SR_SEARCH_FINDINGS_FINDINGS_H
#define SR_SEARCH_FINDINGS_FINDINGS_H

#include "search/findings/causes.h"
#include "search/findings/found.h"

/* The cause of one shrunk hit. Later hits whose cases match its steps are counted with it. */
struct sr_variant {
    struct sr_cause cause;
    enum sr_finding_class needs;
    const struct sr_acceptance *accepted; /* the entry that covers it, or null */
    size_t found;                         /* otherwise: its finding's index */
    bool unshrunk;                        /* its steps are those of the hit's own case */
    /* In the first variant that has an identity, with SR_REPEATS_SAMPLED: */
    unsigned samples;
    uint64_t next_sample; /* in executions */
};

/* What becomes of a hit that has a known identity, and matches no variant. It may be another bug.
 */
enum sr_repeat_policy {
    SR_REPEATS_COUNTED, /* unless only an accepted finding has that identity */
    SR_REPEATS_SAMPLED, /* one is shrunk now and then, ever more seldom */
    SR_REPEATS_SHRUNK,
};

/* All zeros is empty. The search adds to the counts itself. */
struct sr_findings {
    enum sr_repeat_policy repeats;
    sr_cause_locator *locate; /* or null: all hits with one identity are then one finding */

    uint64_t executions;
    double seconds;
    uint64_t verdicts[SR_VERDICT_COUNT];
    SR_ARRAY(struct sr_found) found;
    SR_ARRAY(struct sr_variant) variants;
    SR_ARRAY(const struct sr_acceptance *) accepted; /* the entries that covered a finding */
    uint64_t uncompared; /* hits that did not recur, so that the old build could not be asked */
};

void sr_findings_count(struct sr_findings *findings, uint64_t executions,
                       const uint64_t verdicts[SR_VERDICT_COUNT]);

/* The first with this identity, or null. Pointers to findings last until the next is added. */
struct sr_found *sr_findings_find(struct sr_findings *findings, const struct sr_identity *identity);

/* Whether the setup's accepted file covers this hit as it stands. If so, the entry is listed. */
bool sr_findings_accept(struct sr_findings *findings, const struct sr_subject *subject,
                        const struct sr_hit *hit);
/* Lists the entry, unless it is listed. */
void sr_findings_list_accepted(struct sr_findings *findings, const struct sr_acceptance *entry);

/* Whether a hit on the subject needs no shrinking, since it is accepted, the old build shares it,
 * or it repeats a finding. It is then counted. *found is that finding, or else null. */
bool sr_findings_pass_over(struct sr_findings *findings, const struct sr_subject *subject,
                           const struct sr_hit *hit, struct sr_found **found);
/* Shrinks any other hit, and saves it if it is new. *found is its finding, or null if it turns out
 * to be accepted or the old build's. False only if the harness broke, and the finding is kept even
 * then. */
bool sr_findings_examine(struct sr_findings *findings, const struct sr_subject *subject,
                         const struct sr_hit *hit, struct sr_found **found, struct sr_error *error);
/* Both of those. */
bool sr_findings_add(struct sr_findings *findings, const struct sr_subject *subject,
                     const struct sr_hit *hit, struct sr_error *error);

/* Lists a finding whose case is the file at `path`, without grouping, shrinking or saving it. */
struct sr_found *sr_findings_note(struct sr_findings *findings, const struct sr_subject *subject,
                                  const struct sr_hit *hit, const char *path);

/* Empties `found` and `variants`, and keeps the counts. */
void sr_findings_forget(struct sr_findings *findings);
void sr_findings_release(struct sr_findings *findings);

#endif
