/* Findings that a user knows of, and has a reason to live with. It needs libc alone.
 *
 *     stackrace accepted 1
 *     VERDICT [QUALIFIER...]: REASON   # why it is accepted
 *
 * An entry covers one identity, and only where its qualifiers say:
 *     python=BUILD  case=GLOB  with=WORD|WORD...  steps=PATTERN
 * One with `in=FUNCTION`, and perhaps `field=FIELD`, describes a whole cause. It also covers a hit
 * with other steps, if that turns out to have this cause once it is shrunk. */
#ifndef SR_RUN_IDENTITY_ACCEPTED_H
#define SR_RUN_IDENTITY_ACCEPTED_H

#include "engine/runner/runner.h"
#include "run/identity/cause.h"

enum { SR_ACCEPTED_FILE_LIMIT = 1 << 20 };

struct sr_acceptance {
    struct sr_cause cause;
    struct sr_build_name python; /* a series; empty for all */
    char case_pattern[256];      /* a glob for the base name of the case's file; empty for all */
    char with[256];              /* globs, with '|' between them; empty for all */
    char why[256];
    unsigned line;
    bool used; /* sr_accepted_find has returned it */
};

/* All zeros is empty. */
struct sr_accepted {
    SR_ARRAY(struct sr_acceptance) entries;
};

/* Both replace *accepted, which must be released even after a failure. */
bool sr_accepted_parse(struct sr_slice text, const char *source, struct sr_accepted *accepted,
                       struct sr_error *error);
bool sr_accepted_load(const char *path, struct sr_accepted *accepted, struct sr_error *error);

/* The entry that covers a finding, or null. `accepted` may be null. So may `case_path`, for a case
 * that came from no file, and then no entry with a pattern covers it. */
const struct sr_acceptance *sr_accepted_find(struct sr_accepted *accepted,
                                             const struct sr_identity *identity,
                                             struct sr_build_name python, const char *case_path,
                                             const struct sr_case *test_case);

/* The same for a shrunk case, whose cause is known. */
const struct sr_acceptance *sr_accepted_find_cause(struct sr_accepted *accepted,
                                                   const struct sr_cause *cause,
                                                   struct sr_build_name python,
                                                   const char *case_path,
                                                   const struct sr_case *test_case);

/* The `with` that keeps an entry for a finding of this class from covering a reachable one. */
const char *sr_accepted_words_of(enum sr_finding_class needs);

/* Appends the entry, up to the '#' before its why. */
void sr_accepted_write(struct sr_text *line, const struct sr_acceptance *entry);
/* The same, for a finding of which only the identity is known. `case_path` may be null. */
void sr_accepted_suggest(struct sr_text *line, const struct sr_identity *identity,
                         enum sr_finding_class needs, struct sr_build_name python,
                         const char *case_path);

void sr_accepted_release(struct sr_accepted *accepted);

#endif
