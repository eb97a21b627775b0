/* The known bugs that a crash log points to. */
#ifndef SR_CLI_BUG_MATCHES_H
#define SR_CLI_BUG_MATCHES_H

#include "base/array.h"
#include "run/identity/crash.h"

struct sr_bug_match {
    const char *bug, *source;
    bool upstream;            /* its report shows this stack; otherwise the core does, with it on */
    struct sr_text case_path; /* its ready case, or empty */
};

/* All zeros is empty. */
struct sr_bug_matches {
    SR_ARRAY(struct sr_bug_match) list;
};

/* Adds the bugs whose reports show the crash's top frames. If there are none, `tries_core` adds
 * those whose ready cases crash the core in that way. No worker may be alive, as it switches bugs.
 */
void sr_bug_matches_find(struct sr_bug_matches *matches, const struct sr_crash *crash,
                         bool tries_core);
void sr_bug_matches_release(struct sr_bug_matches *matches);

#endif
