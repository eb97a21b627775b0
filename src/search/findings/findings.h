/* What a search has found: counts, and one saved case for each identity. */
#ifndef SR_SEARCH_FINDINGS_FINDINGS_H
#define SR_SEARCH_FINDINGS_FINDINGS_H

#include "run/subject/hit.h"
#include "run/subject/subject.h"
#include "search/instants/place.h"

/* Whether real CPython has the finding. */
enum sr_confirmed { SR_NOT_TRIED, SR_CONFIRMED, SR_NOT_CONFIRMED };

struct sr_found {
    struct sr_identity identity;
    uint64_t hits;
    uint64_t shrink_runs; /* kept apart, so that a search counts the same however it is split */
    enum sr_finding_class needs;
    struct sr_program_place place;
    bool recorded; /* so the place is in a real program */
    size_t steps;
    struct sr_build_name python;
    struct sr_text path;    /* empty if it could not be saved */
    struct sr_text text;    /* the case, for when it could not */
    struct sr_text trouble; /* why it is not where it was asked for, or may not recur; or empty */
    enum sr_confirmed confirmed;
    struct sr_text remark; /* on `confirmed`: the Python that ran it, or why none did; or empty */
    struct sr_text script; /* the path of its Python program, or empty */
    /* From its story, once that has been told: */
    struct sr_crash_frame site;
    struct sr_text cause;
    bool proven;
};

/* All zeros is empty. The search adds to the counts itself. */
struct sr_findings {
    uint64_t executions;
    double seconds;
    uint64_t verdicts[SR_VERDICT_COUNT];
    SR_ARRAY(struct sr_found) found;
    SR_ARRAY(const struct sr_acceptance *) accepted; /* the entries that covered a finding */
};

void sr_findings_count(struct sr_findings *findings, uint64_t executions,
                       const uint64_t verdicts[SR_VERDICT_COUNT]);

/* Null if there is none. Pointers to findings last until the next is added. */
struct sr_found *sr_findings_find(struct sr_findings *findings, const struct sr_identity *identity);

/* Whether the setup's accepted file covers this hit on the subject. If so, the entry is listed. */
bool sr_findings_accept(struct sr_findings *findings, const struct sr_subject *subject,
                        const struct sr_hit *hit);
/* Whether it has no case for this identity, or only one that needs more. */
bool sr_findings_lack(struct sr_findings *findings, const struct sr_hit *hit);

/* Lists the entry, unless it is listed. */
void sr_findings_list_accepted(struct sr_findings *findings, const struct sr_acceptance *entry);

/* Takes in a hit on the subject. An accepted one is only listed as such, and one that is not
 * lacking is only counted. A new one is saved in the setup's `out` at once, so that a kill cannot
 * lose it, then shrunk and saved again, with a cut of a long recording or the program of a real
 * case. If that directory cannot be written it goes to the temporary one, and failing that stays in
 * `text`. False only if the harness broke while shrinking, and the finding is kept even then. */
bool sr_findings_add(struct sr_findings *findings, const struct sr_subject *subject,
                     const struct sr_hit *hit, struct sr_error *error);

/* Lists a finding whose case is the file at `path`, without grouping, shrinking or saving it. */
struct sr_found *sr_findings_note(struct sr_findings *findings, const struct sr_subject *subject,
                                  const struct sr_hit *hit, const char *path);

/* Saves the subject's case as a Python program that tells of the finding, if there is one: as
 * `path`, or with null under a new name in the setup's `out`. Replaces *saved with where. */
bool sr_save_script(const struct sr_subject *subject, const struct sr_identity *identity,
                    const char *path, struct sr_text *saved, struct sr_error *error);

/* Empties `found`, and keeps the counts. */
void sr_findings_forget(struct sr_findings *findings);
void sr_findings_release(struct sr_findings *findings);

#endif
