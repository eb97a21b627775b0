/* Answers a profiler's system calls as if the stand-in were the recorded process. */
#ifndef SR_UNWINDERS_PROFILERS_INTERCEPT_H
#define SR_UNWINDERS_PROFILERS_INTERCEPT_H

#include "unwinders/profilers/interceptor.h"

/* The target must outlive it. Set `stand_in` before the first call. */
struct sr_interceptor *sr_interceptor_new(struct sr_process_image *target);
void sr_interceptor_free(struct sr_interceptor *interceptor);

enum sr_call_kind {
    SR_CALL_ACCESS, /* a read or a write of the target's memory */
    SR_CALL_SLEEP,
    SR_CALL_OTHER,
};

enum sr_call_kind sr_interceptor_classify(const struct sr_interceptor *interceptor,
                                          const struct sr_call *call);
/* An access goes to sr_process_image_read or _write with this host. A sleep ends at once. */
enum sr_call_kind sr_interceptor_answer(struct sr_interceptor *interceptor,
                                        const struct sr_call *call, struct sr_host *host);

#endif
