/* One finding, and its files. */
#ifndef SR_SEARCH_FINDINGS_FOUND_H
#define SR_SEARCH_FINDINGS_FOUND_H

#include "run/subject/hit.h"
#include "run/subject/subject.h"
#include "search/instants/place.h"
#include "search/shrink/shrink.h"

/* Whether real CPython has the finding. */
enum sr_confirmed { SR_NOT_TRIED, SR_CONFIRMED, SR_NOT_CONFIRMED };

/* Another way in which a finding's cause shows. */
struct sr_symptom {
    struct sr_identity identity;
    uint64_t hits;
    struct sr_text path; /* of its case, or empty */
};

struct sr_found {
    struct sr_identity identity;
    uint64_t hits; /* with those of its other symptoms */
    SR_ARRAY(struct sr_symptom) others;
    uint64_t shrink_runs; /* kept apart, so that a search counts the same however it is split */
    enum sr_finding_class needs;
    struct sr_program_place place;
    bool recorded; /* so the place is in a real program */
    bool is_saved; /* `path` is a case that this search wrote in `out` */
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
    enum sr_field field; /* that the cause names, or SR_NO_FIELD */
};

/* Notes the hit's class and place, and the subject's size and build. */
void sr_found_describe(struct sr_found *found, const struct sr_subject *subject,
                       const struct sr_hit *hit);

/* These save the subject's case in the setup's `out`. If that cannot be written it goes to the
 * temporary folder, and failing that stays in `text`. The first is for the time of a shrink, so
 * that a kill cannot lose the finding. The second replaces that file, and adds a cut of a long
 * recording or the program of a real case. */
void sr_found_save_unshrunk(struct sr_found *found, const struct sr_subject *subject);
void sr_found_save(struct sr_found *found, struct sr_subject *subject,
                   const struct sr_shrinking *shrinking);

/* Saves the subject's case as a Python program that tells of the finding, if there is one: as
 * `path`, or with null under a new name in the setup's `out`. Replaces *saved with where. */
bool sr_save_script(const struct sr_subject *subject, const struct sr_identity *identity,
                    const char *path, struct sr_text *saved, struct sr_error *error);
/* The same for a finding, beside its saved case and under that name. It keeps a file that is there.
 */
bool sr_found_save_script(struct sr_found *found, const struct sr_subject *subject,
                          struct sr_error *error);

void sr_found_release(struct sr_found *found);

#endif
