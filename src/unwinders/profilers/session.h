/* One profiler at work over any number of recordings and runs. A run gives the same whatever ran
 * before. */
#ifndef SR_UNWINDERS_PROFILERS_SESSION_H
#define SR_UNWINDERS_PROFILERS_SESSION_H

#include "unwinders/profilers/template.h"

enum sr_session_end {
    SR_SESSION_DONE,
    SR_SESSION_CRASHED,
    SR_SESSION_SPUN,
    SR_SESSION_BROKE, /* it cannot start or attach, or its output is not in its format */
};

struct sr_session_failure {
    char crash_kind[64];   /* such as "SEGV" or "panic" */
    struct sr_slice log;   /* the crash's standard error; it lasts until the next call */
    struct sr_error error; /* with SR_SESSION_BROKE */
};

struct sr_session;

/* Starts nothing yet. `command` may still hold {pid}. Both are borrowed. */
struct sr_session *sr_session_new(const struct sr_template *template,
                                  const struct sr_words *command);
/* Ends its processes. In a forked child it leaves them to the parent. Accepts null. */
void sr_session_free(struct sr_session *session);

/* The adapter's reset and sample, on a timeline that has its recording. Either may be left by the
 * host's longjmp. */
enum sr_session_end sr_session_reset(struct sr_session *session, struct sr_host *host,
                                     struct sr_session_failure *failure);
enum sr_session_end sr_session_sample(struct sr_session *session, struct sr_host *host,
                                      struct sr_session_failure *failure);

#endif
